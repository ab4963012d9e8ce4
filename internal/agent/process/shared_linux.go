package process

import (
	"maps"
	"slices"
)

// spare returns the strays that serve another session, with those above them, which may be their supervisors.
func (r *Reaper) spare(session string, strays []stray) (map[identity]bool, error) {
	spared := map[identity]bool{}
	servers := serversByClientSocket(strays)
	if len(servers) == 0 {
		return spared, nil
	}
	r.mu.Lock()
	first := r.marks.first
	r.mu.Unlock()
	clients, err := findMarked(func(m mark) bool {
		return m/marksPerReaper == first/marksPerReaper && !slices.ContainsFunc(strays, func(s stray) bool { return s.mark == m })
	})
	for _, client := range clients {
		for _, socket := range socketsOf(client.pid) {
			for _, server := range servers[socket] {
				if r.share(session, server.mark, client.mark) {
					spared[server.identity()] = true
					for _, above := range ancestors(server, strays) {
						// What else a supervisor has started is not spared.
						if _, serves := spared[above.identity()]; !serves {
							spared[above.identity()] = false
						}
					}
				}
			}
		}
	}
	return spared, err
}

// share leaves a server's mark to the sessions that have the client's, and reports whether there are any.
func (r *Reaper) share(session string, server, client mark) (shared bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range slices.AppendSeq(slices.Collect(maps.Keys(r.marks.current)), maps.Keys(r.marks.kept)) {
		if other != session && slices.Contains(r.marks.of(other), client) {
			r.marks.keep(other, server)
			r.marks.keep(session, server)
			shared = true
		}
	}
	return shared
}

// without leaves out the strays in spared, and the descendants of those for which it is true.
func without(strays []stray, spared map[identity]bool) []stray {
	return slices.DeleteFunc(slices.Clone(strays), func(s stray) bool {
		_, listed := spared[s.identity()]
		return listed || len(spared) > 0 && slices.ContainsFunc(ancestors(s, strays), func(above stray) bool { return spared[above.identity()] })
	})
}

func ancestors(s stray, among []stray) (found []stray) {
	for len(found) < len(among) {
		at := slices.IndexFunc(among, func(other stray) bool { return other.pid == s.parent })
		if at < 0 {
			break
		}
		s = among[at]
		found = append(found, s)
	}
	return found
}
