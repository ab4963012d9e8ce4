// Package web tests the page in headless Chromium. The tests have the build tag e2e.
package web
