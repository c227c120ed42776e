package cli

import "testing"

func TestPrivateFilesStayPrivateInAMount(t *testing.T) {
	sh := newMountShell(t)
	sh.must(`snap mount -q main $M; cd $M; echo secret > a.o; echo other > b.o`)
	sh.must(`cd $M; snap exec -q -- sh -c ': > .gitignore; cp a.o copy; mv b.o moved'; snap exec -q -- touch new`)
	sh.prints(`cd $M; snap ls | xargs`, ".gitignore f new\n")
	sh.must(`snap unmount -q $M; snap mount -q main $M; cd $M; snap exec -q -- true`)
	sh.prints(`cd $M; snap ls | xargs; cat a.o copy moved`, ".gitignore f new\nsecret\nsecret\nother\n")
	sh.must(`snap unmount -q --discard $M`)
}

func TestAnUntrackedFileOutlastsItsMount(t *testing.T) {
	sh := newMountShell(t)
	sh.must(`snap mount -q main $M; (cd $M; snap untrack -q f); snap unmount -q $M; snap mount -q main $M`)
	sh.prints(`cd $M; head -1 f; snap status -s; snap ls | xargs`, "1\n.gitignore\n")
	sh.must(`snap unmount -q --discard $M`)
}
