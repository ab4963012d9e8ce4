// Package hugetext makes every command start sooner, on a Linux that can keep files in huge pages.
//
// A command touches hundreds of places in this program's file, and each is a page fault unless the kernel has the file
// in pages of 2 MiB. A server asks for that as it starts, because the kernel may first have to read the file and
// compact memory, which no command should wait for. The pages are ordinary cache, which the kernel may drop.
package hugetext
