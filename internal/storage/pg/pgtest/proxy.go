//go:build unix

package pgtest

import (
	"net"
	"sync"
	"testing"
)

// Proxy passes TCP connections on to one address, and can act as a network that has failed.
type Proxy struct {
	// Addr is where the proxy listens.
	Addr string

	mu sync.Mutex
	// changed is signalled when bytes may flow again, or connections were dropped.
	changed  *sync.Cond
	cut      bool
	deaf     bool
	conns    map[net.Conn]bool
	finished bool
}

// NewProxy starts a proxy that stops with the test.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Addr: listener.Addr().String(), conns: map[net.Conn]bool{}}
	p.changed = sync.NewCond(&p.mu)
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			wg.Go(func() { p.serve(client, target) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.change(func() { p.finished = true })
		p.Drop()
		wg.Wait()
	})
	return p
}

// Cut holds up all bytes, and tells neither side. After Heal they arrive, late.
func (p *Proxy) Cut() { p.change(func() { p.cut = true }) }

// CutReplies is Cut for the target's bytes alone.
func (p *Proxy) CutReplies() { p.change(func() { p.deaf = true }) }

// Heal lets bytes flow again.
func (p *Proxy) Heal() { p.change(func() { p.cut, p.deaf = false, false }) }

// Drop closes the open connections. Bytes that were held up are lost.
func (p *Proxy) Drop() {
	p.change(func() {
		for conn := range p.conns {
			_ = conn.Close()
		}
		clear(p.conns)
	})
}

func (p *Proxy) change(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
	p.changed.Broadcast()
}

func (p *Proxy) serve(client net.Conn, target string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	var finished bool
	p.change(func() { p.conns[client], p.conns[server], finished = true, true, p.finished })
	if !finished {
		var wg sync.WaitGroup
		wg.Go(func() { p.pass(server, client, false) })
		p.pass(client, server, true)
		wg.Wait()
	}
	p.change(func() { delete(p.conns, client); delete(p.conns, server) })
}

func (p *Proxy) pass(to, from net.Conn, reply bool) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 64<<10)
	for {
		n, readErr := from.Read(buffer)
		p.mu.Lock()
		for (p.cut || p.deaf && reply) && p.conns[from] {
			p.changed.Wait()
		}
		p.mu.Unlock()
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
