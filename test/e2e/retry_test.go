package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestStatusWritesCannotStarveARollout(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").save()
	agent := ns.workload(daemonSet, "agent", envFrom(db))
	var statusWrites atomic.Int32
	ns.privateRelease().installBehind(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.Method == http.MethodPatch && path.Base(r.URL.Path) == agent.name {
			status := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Probed","status":"True","message":%q}]}}`, rand.Text())
			if _, err := agent.client().Patch(r.Context(), agent.name, types.MergePatchType, status, metav1.PatchOptions{}, "status"); err != nil {
				answerInternalError(w)
				return
			}
			statusWrites.Add(1)
		}
		apiServer.ServeHTTP(w, r)
	})

	agent.create().wantRolledBy(db)
	agent.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted")
	if statusWrites.Load() == 0 {
		t.Errorf("no write of the status of %v came before a patch", agent)
	}
}

func TestPatchThatKeepsFailingIsReported(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	thaw := freeze(web)

	db.change()
	web.wantOneEvent(corev1.EventTypeWarning, "ReconcileFailed")
	eventually(t, func() error {
		if got := restamp.sample("restamp_oldest_due_seconds", "reason", "error"); got <= 0 {
			return fmt.Errorf("the oldest rollout that waits for an error is %vs old, want more", got)
		}
		for line := range strings.Lines(restamp.logs()) {
			if containsAll(line, []string{`"level":"ERROR"`, web.String()}) {
				return nil
			}
		}
		return fmt.Errorf("the log has no error about %v", web)
	})
	web.wantRolloutsSoFar(0)

	thaw()
	web.wantRollouts(1)
	restamp.awaitSample(0, "restamp_oldest_due_seconds", "reason", "error")
	web.wantOneEvent(corev1.EventTypeWarning, "ReconcileFailed")
}

func TestEventArrivesOnceThoughItsPostsFail(t *testing.T) {
	// The first posts are refused. The next is stored, and its reply is lost.
	const reason, refused, lost = "RolloutStarted", 2, 3
	defaultProfileOnly(t)
	ns := newNamespace(t)
	var posts, answered atomic.Int32
	ns.privateRelease().installBehind(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		if path.Base(r.URL.Path) != "events" || !bytes.Contains(body, []byte(reason)) {
			apiServer.ServeHTTP(w, r)
			return
		}
		switch n := posts.Add(1); {
		case n <= refused:
			answerInternalError(w)
		case n == lost:
			apiServer.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		default:
			apiServer.ServeHTTP(w, r)
			answered.Add(1)
		}
	})
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()

	db.change()
	web.wantOneEvent(corev1.EventTypeNormal, reason)
	eventually(t, func() error {
		if answered.Load() == 0 {
			return fmt.Errorf("restamp gave up after %d posts, none of which it saw succeed", posts.Load())
		}
		return nil
	})
	web.wantRollouts(1)
	web.wantOneEvent(corev1.EventTypeNormal, reason)
}
