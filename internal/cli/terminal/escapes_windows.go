package terminal

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableEscapes asks a Windows console to act on escape sequences, which it prints as text by default.
func enableEscapes(file *os.File) bool {
	handle := windows.Handle(file.Fd())
	var mode uint32
	return windows.GetConsoleMode(handle, &mode) == nil &&
		windows.SetConsoleMode(handle, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
