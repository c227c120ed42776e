package wire

import (
	"context"
	"io"
	"io/fs"
	"strconv"

	"github.com/snap/snap/objects"
	"github.com/snap/snap/repo"
)

type pathRequest struct {
	Path Text `json:"path" jsonschema:"from the root of the snapshot"`
	Target
}

type writeRequest struct {
	pathRequest
	Content  *string `json:"content" jsonschema:"all of the file"`
	Encoding string  `json:"encoding,omitempty" jsonschema:"utf8, the default, or base64"`
}

func (s *Service) write(ctx context.Context, r writeRequest) (Changed, error) {
	content, err := decodeContent("content", r.Content, r.Encoding)
	return s.writeFile(ctx, r.Target, r.Path, content, err)
}

// WriteFile is fs_write from a stream.
func (s *Service) WriteFile(ctx context.Context, to Target, path Text, content io.Reader) (Changed, error) {
	return s.writeFile(ctx, to, path, content, nil)
}

// writeFile takes the error of decoding the content, so that it is recorded as the failure of a span.
func (s *Service) writeFile(ctx context.Context, to Target, path Text, content io.Reader, decodeErr error) (Changed, error) {
	return s.publish(ctx, "fs_write", to, func(o repo.PublishOptions) (repo.Published, error) {
		paths, err := s.editablePaths(path)
		if err != nil {
			return repo.Published{}, err
		}
		if decodeErr != nil {
			return repo.Published{}, decodeErr
		}
		return s.Store.WriteFile(ctx, string(to.Label), paths[0], content, o)
	}, path)
}

func (s *Service) mkdir(ctx context.Context, r pathRequest) (Changed, error) {
	return s.edit(ctx, "fs_mkdir", r.Target, func(w *repo.Workspace, p []string) error { return w.Mkdir(p[0]) }, r.Path)
}

type removeRequest struct {
	pathRequest
	Recursive bool `json:"recursive,omitempty" jsonschema:"needed for a directory that is not empty"`
}

func (s *Service) remove(ctx context.Context, r removeRequest) (Changed, error) {
	return s.edit(ctx, "fs_remove", r.Target, func(w *repo.Workspace, p []string) error {
		if e, _ := w.Entry(p[0]); !r.Recursive && e.Subtree() != objects.EmptyTree() {
			return badRequest("the directory %q is not empty; `recursive` removes it with all it holds", p[0])
		}
		return w.Remove(p[0])
	}, r.Path)
}

type pairRequest struct {
	From Text `json:"from" jsonschema:"the path that exists"`
	To   Text `json:"to" jsonschema:"the new path, with its own name"`
	Target
}

func (s *Service) rename(ctx context.Context, r pairRequest) (Changed, error) {
	return s.edit(ctx, "fs_rename", r.Target, func(w *repo.Workspace, p []string) error { return w.Rename(p[0], p[1]) }, r.From, r.To)
}

func (s *Service) copy(ctx context.Context, r pairRequest) (Changed, error) {
	return s.edit(ctx, "fs_copy", r.Target, func(w *repo.Workspace, p []string) error { return w.Copy(p[0], p[1]) }, r.From, r.To)
}

func (s *Service) link(ctx context.Context, r pairRequest) (Changed, error) {
	return s.edit(ctx, "fs_link", r.Target, func(w *repo.Workspace, p []string) error { return w.Link(p[0], p[1]) }, r.From, r.To)
}

type symlinkRequest struct {
	pathRequest
	Points Text `json:"target" jsonschema:"what the symlink points to, as ln -s would take it"`
}

func (s *Service) symlink(ctx context.Context, r symlinkRequest) (Changed, error) {
	return s.edit(ctx, "fs_symlink", r.Target, func(w *repo.Workspace, p []string) error { return w.Symlink(string(r.Points), p[0]) }, r.Path)
}

type chmodRequest struct {
	pathRequest
	Mode string `json:"mode" jsonschema:"in octal, such as 755"`
}

func (s *Service) chmod(ctx context.Context, r chmodRequest) (Changed, error) {
	return s.edit(ctx, "fs_chmod", r.Target, func(w *repo.Workspace, p []string) error {
		mode, err := strconv.ParseUint(r.Mode, 8, 9)
		if err != nil {
			return badRequest("the mode is in octal, from 000 to 777, not %.40q", r.Mode)
		}
		return w.Chmod(p[0], fs.FileMode(mode))
	}, r.Path)
}

type tagRequest struct {
	Name Text `json:"name" jsonschema:"a name that no tag has"`
	Source
	Message   Text   `json:"message,omitempty" jsonschema:"an annotation"`
	RequestID string `json:"request_id,omitempty" jsonschema:"any unique text; repeating the call with it returns the first outcome"`
}

func (s *Service) tag(ctx context.Context, r tagRequest) (Name, error) {
	span := s.begin("fs_tag", r.Run, r.Name)
	tag, err := s.createTag(ctx, r)
	return Name{Text(tag.Name), VersionOf(tag.Revision)}, s.end(ctx, &span, err)
}

func (s *Service) createTag(ctx context.Context, r tagRequest) (repo.Tag, error) {
	if err := require("name", r.Name); err != nil {
		return repo.Tag{}, err
	}
	rev, err := s.revision(ctx, r.Label)
	if err != nil {
		return repo.Tag{}, err
	}
	return s.Store.CreateTag(ctx, string(r.Name), rev, repo.TagOptions{Message: masked(r.Message), RequestID: r.RequestID})
}
