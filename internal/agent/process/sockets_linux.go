package process

import (
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"strconv"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// socket is the inode of a socket.
type socket uint64

// serversByClientSocket returns the strays that have accepted a connection from this machine, by the socket at its other end.
func serversByClientSocket(strays []stray) map[socket][]stray {
	holders := map[socket][]stray{}
	for _, s := range strays {
		for _, held := range socketsOf(s.pid) {
			holders[held] = append(holders[held], s)
		}
	}
	if len(holders) == 0 {
		return nil
	}
	servers := map[socket][]stray{}
	for accepted, client := range tcpClients() {
		if held := holders[accepted]; held != nil {
			servers[client] = held
		}
	}
	for accepted, held := range holders {
		if client := unixClient(accepted); client != 0 {
			servers[client] = held
		}
	}
	return servers
}

// socketsOf returns none for a process that is gone, or that hides its files.
func socketsOf(pid int) (sockets []socket) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return nil
	}
	targets, _ := p.FileDescriptorTargets()
	for _, target := range targets {
		var inode socket
		if _, err := fmt.Sscanf(target, "socket:[%d]", &inode); err == nil {
			sockets = append(sockets, inode)
		}
	}
	return sockets
}

// tcpClients maps each socket that was accepted on a listening port to its peer, if that is on this machine.
func tcpClients() map[socket]socket {
	fs, err := procfs.NewDefaultFS()
	if err != nil {
		return nil
	}
	// A kernel may lack either table.
	v4, _ := fs.NetTCP()  //nolint:staticcheck // Netlink is faster, but this is read only when a stray holds a socket.
	v6, _ := fs.NetTCP6() //nolint:staticcheck // As above.
	all := slices.Concat(v4, v6)
	address := func(ip net.IP, port uint64) string { return ip.String() + " " + strconv.FormatUint(port, 10) }
	listening, byEnds := map[uint64]bool{}, map[[2]string]socket{}
	for _, s := range all {
		if s.St == unix.BPF_TCP_LISTEN {
			listening[s.LocalPort] = true
		} else {
			byEnds[[2]string{address(s.LocalAddr, s.LocalPort), address(s.RemAddr, s.RemPort)}] = socket(s.Inode)
		}
	}
	clients := map[socket]socket{}
	for _, s := range all {
		if peer := byEnds[[2]string{address(s.RemAddr, s.RemPort), address(s.LocalAddr, s.LocalPort)}]; peer != 0 && listening[s.LocalPort] {
			clients[socket(s.Inode)] = peer
		}
	}
	return clients
}

// These are from linux/unix_diag.h. No file in /proc has the peer of a Unix socket.
const (
	showNameAndPeer = 0x1 | 0x4
	nameAttribute   = 0
	peerAttribute   = 2
	answerHeader    = 16
)

type unixQuery struct {
	Header              unix.NlMsghdr
	Family              uint8
	_                   [3]uint8
	States, Inode, Show uint32
	Cookie              int64
}

// unixClient returns the peer of a Unix socket that was accepted, which is so if it has the listener's name. Otherwise it returns 0.
func unixClient(accepted socket) socket {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0
	}
	defer func() { _ = unix.Close(fd) }()
	query := unixQuery{Family: unix.AF_UNIX, Inode: uint32(accepted), Show: showNameAndPeer, Cookie: -1}
	query.Header = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	packet, _ := binary.Append(nil, binary.NativeEndian, query)
	if _, err := unix.Write(fd, packet); err != nil {
		return 0
	}
	// The kernel has answered by the time that the write returns.
	buffer := make([]byte, 1024)
	n, _, err := unix.Recvfrom(fd, buffer, unix.MSG_DONTWAIT)
	if err != nil {
		return 0
	}
	answers, err := syscall.ParseNetlinkMessage(buffer[:n])
	if err != nil || len(answers) == 0 || answers[0].Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return 0
	}
	named := false
	for rest := answers[0].Data[answerHeader:]; len(rest) >= unix.SizeofNlAttr+4; {
		switch binary.NativeEndian.Uint16(rest[2:]) {
		case nameAttribute:
			named = true
		case peerAttribute:
			if named {
				return socket(binary.NativeEndian.Uint32(rest[unix.SizeofNlAttr:]))
			}
		}
		padded := (int(binary.NativeEndian.Uint16(rest)) + 3) &^ 3
		rest = rest[min(max(padded, unix.SizeofNlAttr), len(rest)):]
	}
	return 0
}
