package drain

// ErrTimeout is the cause with which Options.Timeout ends a drain's context.
var ErrTimeout = errTimeout
