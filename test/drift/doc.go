// Package drift holds the tests that status --drift, diff and apply agree on what has drifted.
package drift
