//go:build !linux

package local

import "syscall"

// Only Linux lets a process adopt orphans. Elsewhere, killing the process group is all there is.

func adoptOrphans() error { return nil }

func killChildren() {}

func commandAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
