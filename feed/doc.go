// Package feed turns what happens in a cluster into a stream of changes that loses nothing.
//
// While the API server still has the history, every change is reported. Past that, the net change is, marked as
// inferred. The changes of one object come in order. [Watch] keeps that promise across broken connections, and
// [Resume] across restarts too, given a [Store].
package feed
