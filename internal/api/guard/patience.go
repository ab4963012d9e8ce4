package guard

import (
	"io"
	"log/slog"
	"net/http"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	// quietTimeout bounds the whole of a request that has no token, and each pause in the body of one that has.
	quietTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
	headerBytes  = 64 << 10
)

// NewServer returns a server for a TCP port. No request to it lasts over a minute, unless it passes [Unhurried].
func NewServer(handler http.Handler, logger *slog.Logger) *http.Server {
	server := &http.Server{
		Handler:           handler,
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       quietTimeout,
		WriteTimeout:      quietTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    headerBytes,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: quietTimeout},
		// These are failed handshakes, of which anyone can cause any number.
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	return server
}

// Unhurried lets a call take any time, so long as its body does not stall. It belongs behind [RequireToken].
func Unhurried(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Time{})
		if r.ContentLength == 0 {
			_ = control.SetReadDeadline(time.Time{})
			next.ServeHTTP(w, r)
			return
		}
		paced := *r
		paced.Body = &pacedBody{ReadCloser: r.Body, control: control}
		next.ServeHTTP(w, &paced)
	})
}

type pacedBody struct {
	io.ReadCloser
	control *http.ResponseController
	ended   bool
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.ended {
		return 0, io.EOF
	}
	_ = b.control.SetReadDeadline(time.Now().Add(quietTimeout))
	n, err := b.ReadCloser.Read(p)
	// The deadline holds only during a read: a busy handler is not the client's fault, and after the body's end it would cancel the call.
	if b.ended = err == io.EOF; b.ended || err == nil {
		_ = b.control.SetReadDeadline(time.Time{})
	}
	return n, err
}
