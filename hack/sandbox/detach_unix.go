//go:build unix

package main

import (
	"os"
	"syscall"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func interruptSession(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGINT) }
