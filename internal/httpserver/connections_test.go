package httpserver

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheIdlestConnectionMakesRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newConnections(3, slog.New(slog.DiscardHandler))
		var conns []net.Conn
		open := func(states ...http.ConnState) {
			conn, _ := net.Pipe()
			conns = append(conns, conn)
			time.Sleep(time.Second)
			for _, state := range append([]http.ConnState{http.StateNew}, states...) {
				c.track(conn, state)
			}
		}
		wantClosed := func(want ...int) {
			t.Helper()
			var got []int
			for i, conn := range conns {
				if errors.Is(conn.SetDeadline(time.Time{}), io.ErrClosedPipe) {
					got = append(got, i)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("closed %v, want %v", got, want)
			}
		}

		open(http.StateActive)
		open(http.StateActive, http.StateIdle)
		open()
		wantClosed()
		open(http.StateActive)
		wantClosed(1)
		open(http.StateActive)
		wantClosed(1, 2)
		// With every other in a request, the newest has to go.
		open(http.StateActive)
		wantClosed(1, 2, 5)
		c.track(conns[0], http.StateClosed)
		open()
		wantClosed(1, 2, 5)
	})
}
