package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestSilentConnectionsDoNotShutTheAPIServerOut(t *testing.T) {
	defaultProfileOnly(t)
	restamp := newNamespace(t).privateRelease().install()
	restamp.crowd(restamp.replica().WebhookAddr, 512)

	// The API server has to connect anew.
	restamp.whileUnreachable(func() {})
	eventually(t, func() error { return restamp.Admits(t.Context()) })
}

func TestProbesOutlastSilentConnectionsAndLongHeaders(t *testing.T) {
	defaultProfileOnly(t)
	restamp := newNamespace(t).privateRelease().install()
	replica := restamp.replica()
	restamp.crowd(replica.HealthAddr, 64)

	// The request line counts as a header, and net/http allows some KiB of slack.
	must(t, probe(t, replica, "/healthz?"+strings.Repeat("x", 31<<10), http.StatusOK))
	must(t, probe(t, replica, "/healthz?"+strings.Repeat("x", 41<<10), http.StatusRequestHeaderFieldsTooLarge))
}

// crowd opens silent connections until the replica closes the first, and names the limit.
func (p *privateRelease) crowd(address string, limit int) {
	t := p.ns.t
	t.Helper()
	var conns []net.Conn
	// A slow machine may see the first ones time out, so go on until the limit is met.
	eventually(t, func() error {
		for range limit + 8 {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
			must(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			conns = append(conns, conn)
		}
		if !strings.Contains(p.logs(), fmt.Sprintf(`"limit":%d,`, limit)) {
			return fmt.Errorf("after %d connections, the log does not name the limit", len(conns))
		}
		return nil
	})
	must(t, conns[0].SetReadDeadline(time.Now().Add(patience)))
	_, err := io.ReadAll(conns[0])
	must(t, err)
}

func TestWorkloadBeyondTheLimitsIsAdmitted(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	bulky := ns.deployment("bulky", replicas(0), func(m *manifest) {
		m.pod().Containers = []corev1.Container{{Name: "app", Image: "app", Args: make([]string, 40_000)}}
	}).create()

	if got := bulky.live().stamp(); got != (stamp{}) {
		t.Errorf("it has the stamp %+v", got)
	}
	if sample(t, restamp.replica(), "restamp_admissions_total", "reason", "over-limit") == 0 {
		t.Error("the admission was not counted as over the limit")
	}
	db := ns.secret("db").save()
	ns.deployment("web", envFrom(db)).create().wantRolledBy(db)
	bulky.wantOneEvent(corev1.EventTypeWarning, "InvalidSetting", "32768 list items")
}

func TestRolloutWithNoRoomForItsRecordNamesThatCause(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.workload(statefulSet, "web", envFrom(db)).create()
	web.awaitUp()
	const filler = "example.com/filler"
	room := 256<<10 - len(filler)
	for key, value := range web.live().Annotations {
		room -= len(key) + len(value)
	}
	web.edit(annotation(filler, strings.Repeat("x", room-10)))

	db.change()
	web.wantOneEvent(corev1.EventTypeWarning, "ReconcileFailed", "no room", "256 KiB")
	if started := web.events(corev1.EventTypeNormal, "RolloutStarted"); len(started) > 0 {
		t.Errorf("there is no rollout, but the Events say %q", started)
	}
	web.wantRolloutsSoFar(0)
	web.edit(noAnnotation(filler))
	web.wantRollouts(1)
}
