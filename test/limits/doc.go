// Package limits tests that the program refuses input past each stated limit, within a cap on its memory.
package limits
