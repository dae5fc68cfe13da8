// Package install tests each way to get Landfall, from outside the checkout: an archive, go install, and the library.
package install
