package cache_test

import (
	"bytes"
	"errors"
	"net/http"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/compat/reloader"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
)

func keyOf(b byte) *digest.Key { return must(digest.NewKey(bytes.Repeat([]byte{b}, digest.KeySize))) }

// An answer is what a reconcile learns of the workload's one source, and what that has cost.
type answer struct {
	Depth           source.Depth
	Presence        source.Presence
	ResourceVersion string
	Requests        []string
}

func (f *fixture) answerOf(r *cache.Resolver) answer {
	s := r.States[0]
	return answer{s.Depth, s.Presence, s.Meta.ResourceVersion, f.requests()}
}

func (f *fixture) resolve(w apitest.Object, key *digest.Key) *cache.Resolver {
	return must(f.Resolve(f.t.Context(), f.get(w), key))
}

func (f *fixture) read(w apitest.Object, key *digest.Key) answer {
	r := f.resolve(w, key)
	if err := r.Read(f.t.Context(), r.States[0].Use.Ref); err != nil {
		f.t.Fatal(err)
	}
	return f.answerOf(r)
}

func TestResolve(t *testing.T) {
	flags, web := apitest.ConfigMap("flags"), apitest.Deployment("web").EnvFrom("flags")
	recordedAt := func(resourceVersion string) apitest.Object {
		version := api.Version{UID: "flags-uid", ResourceVersion: resourceVersion}
		return web.Record(api.Record{Entries: []api.Entry{{Ref: "configmap/flags", Watch: api.Watched, Version: version}}})
	}
	lookUp := []string{"GET configmaps/flags"}

	for name, test := range map[string]struct {
		// listed are there at the start. The writes follow, and the first has the resourceVersion 2.
		listed, writes objects
		want           answer
	}{
		"the listing has the source":      {listed: objects{flags, web}, want: answer{Depth: source.Listed, ResourceVersion: "1"}},
		"the listing lacks it":            {listed: objects{flags.Unlabelled(), web}, want: answer{Depth: source.Unseen}},
		"an event has it":                 {listed: objects{web}, writes: objects{flags}, want: answer{Depth: source.Listed, ResourceVersion: "2"}},
		"it came before its workload":     {writes: objects{flags, web}, want: answer{Depth: source.Listed, ResourceVersion: "2", Requests: lookUp}},
		"its event confirms the record":   {writes: objects{flags, recordedAt("2")}, want: answer{Depth: source.Listed, ResourceVersion: "2"}},
		"a later event belies the record": {writes: objects{flags, flags, recordedAt("2")}, want: answer{Depth: source.Listed, ResourceVersion: "3", Requests: lookUp}},
		"a new workload names none":       {writes: objects{web}, want: answer{Depth: source.Unseen, Requests: lookUp}},
	} {
		setup{objects: test.listed}.run(t, name, func(f *fixture) {
			f.put(test.writes...)
			f.want("the first answer", test.want, f.answerOf(f.resolve(web, keyOf(1))))

			test.want.Requests = nil
			f.want("the second answer", test.want, f.answerOf(f.resolve(web, keyOf(1))))
		})
	}
}

// In each case web has read the source, something happens, and then db asks for it.
func TestReadIsShared(t *testing.T) {
	watched, unwatched := apitest.ConfigMap("flags"), apitest.ConfigMap("flags").Unlabelled()
	web, db := apitest.Deployment("web").EnvFrom("flags"), apitest.StatefulSet("db").EnvFrom("flags")
	oneKey := apitest.Fields{"name": "KEY", "valueFrom": apitest.Fields{"configMapKeyRef": apitest.Fields{"name": "flags", "key": "key"}}}
	picky := db.Set("spec.template.spec.containers", []apitest.Fields{{"name": "app", "env": []apitest.Fields{oneKey}}})

	shared := answer{Depth: source.Read, ResourceVersion: "1"}
	again := func(resourceVersion string) answer {
		return answer{Depth: source.Read, ResourceVersion: resourceVersion, Requests: []string{"GET configmaps/flags"}}
	}
	nothing := func(*fixture) {}

	for name, test := range map[string]struct {
		source, db apitest.Object
		meanwhile  func(*fixture)
		// key is db's. Web has read under the key 0.
		key  byte
		want answer
	}{
		"at once":                           {source: watched, db: db, meanwhile: nothing, want: shared},
		"with a dependent of other keys":    {source: watched, db: picky, meanwhile: nothing, want: shared},
		"for as long as no event comes":     {source: watched, db: db, meanwhile: func(f *fixture) { f.pass(time.Minute) }, want: shared},
		"across a listing":                  {source: watched, db: db, meanwhile: func(f *fixture) { f.unwatched(func() {}) }, want: shared},
		"not after a write":                 {source: watched, db: db, meanwhile: func(f *fixture) { f.put(watched) }, want: again("2")},
		"not for keys that nobody consumed": {source: watched, db: db, meanwhile: func(f *fixture) { f.put(picky) }, want: again("1")},
		"not with a newer record":           {source: watched, db: db, meanwhile: func(f *fixture) { f.put(db.Record(api.Record{})) }, want: again("1")},
		"not under another key":             {source: watched, db: db, meanwhile: nothing, key: 1, want: again("1")},
		"not after the deletion": {
			source: watched, db: db, meanwhile: func(f *fixture) { f.delete(watched) },
			want: answer{Depth: source.Read, Presence: source.Missing, Requests: []string{"GET configmaps/flags"}},
		},
		"if unwatched, within a second":        {source: unwatched, db: db, meanwhile: func(f *fixture) { f.pass(time.Second - 1) }, want: shared},
		"if unwatched, not after that":         {source: unwatched, db: db, meanwhile: func(f *fixture) { f.pass(time.Second) }, want: again("1")},
		"if unwatched, not for a later reason": {source: unwatched, db: db, meanwhile: (*fixture).EnqueueAll, want: again("1")},
	} {
		setup{objects: objects{test.source, web, test.db}}.run(t, name, func(f *fixture) {
			f.want("web's answer", again("1"), f.read(web, keyOf(0)))
			test.meanwhile(f)
			f.want("db's answer", test.want, f.read(db, keyOf(test.key)))
		})
	}
}

func TestResolveFails(t *testing.T) {
	web := apitest.Deployment("web").EnvFrom("flags")
	for name, test := range map[string]struct {
		meanwhile func(*fixture)
		wantErr   func(error) bool
	}{
		"for a workload that no longer names the source": {
			meanwhile: func(f *fixture) { f.put(web.EnvFrom("other")) },
			wantErr:   func(err error) bool { return errors.Is(err, live.ErrOutdated) },
		},
		"if restamp may not look at the source": {
			meanwhile: func(f *fixture) { f.server.Refuse("GET configmaps/flags", http.StatusForbidden) },
			wantErr:   apierrors.IsForbidden,
		},
	} {
		setup{}.run(t, name, func(f *fixture) {
			f.put(web)
			w := f.get(web)
			test.meanwhile(f)
			if _, err := f.Resolve(f.t.Context(), w, keyOf(0)); !test.wantErr(err) {
				f.t.Errorf("got the error %v", err)
			}
		})
	}
}

func TestPatterns(t *testing.T) {
	const reload = "configmap.reloader.stakater.com/reload"
	web := apitest.Deployment("web").Annotation(reload, "flags-.*")
	a, b, other := apitest.ConfigMap("flags-a"), apitest.ConfigMap("flags-b"), apitest.ConfigMap("other")
	asReloader := func(s *config.Settings) {
		s.Reloader = true
		s.Peers = []workload.Peer{reloader.Peer{}}
	}

	for name, test := range map[string]struct {
		writes objects
		want   string
	}{
		"a source that was there first":     {want: "flags-a"},
		"one that comes later":              {objects{b}, "flags-a flags-b"},
		"one in another namespace":          {objects{b.In("bank")}, "flags-a"},
		"one that leaves the watch":         {objects{a.Unlabelled()}, ""},
		"another pattern is searched anew":  {objects{web.Annotation(reload, "oth.*")}, "other"},
		"a dropped pattern matches no more": {objects{apitest.Deployment("web"), b}, ""},
	} {
		setup{objects: objects{a, other}, configure: asReloader}.run(t, name, func(f *fixture) {
			// A search that finds a source outdates the view, and has the workload reconciled again.
			reconcile := func() (sources []string) {
				if _, err := f.Resolve(f.t.Context(), f.get(web), keyOf(0)); err != nil && !errors.Is(err, live.ErrOutdated) {
					f.t.Fatal(err)
				}
				for _, s := range f.resolve(web, keyOf(0)).States {
					sources = append(sources, s.Use.Name)
				}
				return sources
			}
			f.put(web)
			reconcile()
			f.put(test.writes...)
			f.want("sources", names(test.want), reconcile())
		})
	}
}
