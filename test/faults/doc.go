// Package faults holds the tests that run the built program over a bad connection.
package faults
