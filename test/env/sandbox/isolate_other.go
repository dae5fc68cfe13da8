//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"syscall"
)

// RunIfIsolated does nothing: only Linux has a real node.
func RunIfIsolated() {}

func startIsolated(context.Context, *state) (*process, error) { return nil, errors.ErrUnsupported }

func stopIsolated(*process, string) {}

func removeCgroups(string) error { return nil }

func childAttributes() *syscall.SysProcAttr { return nil }

func (*process) hurry() (restore func()) { return func() {} }
