package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestNotificationsArriveAndDelayNoRollout(t *testing.T) {
	defaultProfileOnly(t)
	const accepts, rejects, hangs = "/private-accepts", "/private-rejects", "/private-hangs"
	ns := newNamespace(t)
	var (
		mu    sync.Mutex
		heard []string
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var post struct {
			Notifications []struct {
				Event, Namespace, Kind, Name string
				Sources                      []string
				Changes                      []struct {
					Ref, By string
					Keys    []string
				}
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&post); err != nil {
			t.Error(err)
		}
		mu.Lock()
		for _, n := range post.Notifications {
			heard = append(heard, fmt.Sprint(r.URL.Path, " ", n))
		}
		mu.Unlock()
		switch r.URL.Path {
		case rejects:
			http.Error(w, rejects, http.StatusForbidden)
		case hangs:
			<-t.Context().Done()
		}
	}))
	t.Cleanup(server.Close)
	urlFile := filepath.Join(t.TempDir(), "url")
	pointAt := func(path string) {
		must(t, os.WriteFile(urlFile+".new", []byte(server.URL+path+"\n"), 0o600))
		must(t, os.Rename(urlFile+".new", urlFile))
	}
	await := func(path, event string) {
		t.Helper()
		want := fmt.Sprintf("%s {%s %s Deployment web [secret/db] [{secret/db e2e.test [value]}]}", path, event, ns.name)
		eventually(t, func() error {
			mu.Lock()
			defer mu.Unlock()
			if !slices.Contains(heard, want) {
				return fmt.Errorf("no %q in %q", want, heard)
			}
			return nil
		})
	}

	restamp := ns.privateRelease().install("--notify-url-file=" + urlFile)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	for _, path := range []string{accepts, rejects} {
		pointAt(path)
		web.wantRolledBy(db)
		await(path, "started")
		await(path, "completed")
	}

	pointAt(hangs)
	web.wantRolledBy(db)
	await(hangs, "started")
	web.wantRolledBy(db)

	must(t, restamp.replica().Stop())
	logs := restamp.logs()
	// Had a rollout waited for the hanging post, that post would have been given up by now.
	if !strings.Contains(logs, "403 Forbidden") || strings.Contains(logs, "did not answer") {
		t.Error("want the rejected post in the log, and the hanging one still under way")
	}
	if strings.Contains(logs, "/private-") || strings.Contains(logs, server.URL) {
		t.Error("the address is in the log")
	}
}
