// Package testkit tests code that uses the runtime, and the runtime itself, by
// messages and without sleeps.
//
// [New] opens a real runtime on a real SQLite database, with three parts that the
// test controls: a scripted [Agent], a [Store] that can fail, and a [Clock] that
// moves only when it is told to. A [Session] expects events by pattern, and
// [RunScripts] runs scenarios that are written as text.
//
// A pattern is a [messages.Event], or the payload of one, with some fields set. An
// event matches if it has those values. A list must match item by item, and a map
// must hold the pattern's entries. A zero value matches anything.
//
// Whatever waits fails the test after 30 seconds, and must be called from the
// test's own goroutine.
package testkit
