//go:build !linux

package minio

import "syscall"

func diesWithParent() *syscall.SysProcAttr { return nil }
