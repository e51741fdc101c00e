// Package structure holds the tests of the module's own shape: which package may import which.
package structure
