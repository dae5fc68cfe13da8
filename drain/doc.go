// Package drain cordons nodes for a reason, and moves their pods off within their disruption budgets.
//
// [Cordon] and [Uncordon] keep each caller's reason on the node, so that one caller does not lift another's
// cordon. [Nodes] drains: it checks that the drain can start, cordons, evicts, and returns when the pods are
// gone. Every call may be repeated after an interruption.
package drain
