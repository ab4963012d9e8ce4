// Package docs tests the manual: its links resolve, and its commands run as written.
package docs
