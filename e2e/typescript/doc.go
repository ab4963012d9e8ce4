// Package typescript tests the manual's TypeScript client against the binary. The tests have the build tag e2e.
package typescript
