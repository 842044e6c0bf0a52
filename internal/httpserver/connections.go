package httpserver

import (
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// connections bounds those of one server. Over the limit, the one that has been
// idle longest goes: to refuse the newest would let a few silent callers shut the API server out.
type connections struct {
	limit int
	log   *slog.Logger
	warn  rate.Sometimes

	mu sync.Mutex
	// idleSince is zero for a connection that is in a request.
	idleSince map[net.Conn]time.Time
}

func newConnections(limit int, log *slog.Logger) *connections {
	return &connections{
		limit:     limit,
		log:       log,
		warn:      rate.Sometimes{Interval: time.Minute},
		idleSince: map[net.Conn]time.Time{},
	}
}

// track suits http.Server.ConnState, by which a request begins once its headers are in.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch _, open := c.idleSince[conn]; {
	case state == http.StateNew, open && state == http.StateIdle:
		c.idleSince[conn] = time.Now()
	case open && state == http.StateActive:
		c.idleSince[conn] = time.Time{}
	default:
		delete(c.idleSince, conn)
	}
	if len(c.idleSince) > c.limit {
		c.closeIdlest(conn)
	}
}

func (c *connections) closeIdlest(newest net.Conn) {
	idlest := newest
	for conn, since := range c.idleSince {
		if !since.IsZero() && since.Before(c.idleSince[idlest]) {
			idlest = conn
		}
	}
	delete(c.idleSince, idlest)
	c.warn.Do(func() {
		c.log.Warn("too many connections; closing the idlest", "limit", c.limit, "address", newest.LocalAddr().String())
	})
	if secure, ok := idlest.(*tls.Conn); ok {
		// Closing the TLS connection would wait until its close alert is sent.
		idlest = secure.NetConn()
	}
	_ = idlest.Close()
}
