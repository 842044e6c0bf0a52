package audit

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
)

// A verdictCase has db, unless that is nil, and web likewise.
type verdictCase struct {
	db   *secret
	web  *app
	pods []*pod
	want []string
}

func (c verdictCase) cluster() cluster {
	all := cluster{pods: c.pods}
	if c.db != nil {
		all.secrets = []*secret{c.db}
	}
	if c.web != nil {
		all.workloads = []*app{c.web}
	}
	return all
}

func wantVerdicts(t *testing.T, cases map[string]verdictCase, edits ...func(*cluster)) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			all := c.cluster()
			for _, edit := range edits {
				edit(&all)
			}
			report := all.audit(t)
			if diff := cmp.Diff(c.want, verdicts(report)); diff != "" || report.Pass != (c.want == nil) {
				t.Errorf("pass is %t, and the findings (-want +got):\n%s", report.Pass, diff)
			}
		})
	}
}

func TestMetadataAloneProvesOnlyDoubt(t *testing.T) {
	wantVerdicts(t, map[string]verdictCase{
		"before, in and after the second of a write": {
			db: db(500), pods: []*pod{running("old", 200), running("same", 500), running("new", 501)},
			want: []string{"old: in-doubt written", "same: in-doubt same-second"},
		},
		"created with its source": {db: db(100), pods: []*pod{running("p", 100)}},
		"another manager's key": {
			db: db(100).managed(500, `{"f:data":{"f:token":{}}}`), pods: []*pod{running("a", 200), running("b", 200).reads("token")},
			want: []string{"b: in-doubt written"},
		},
		"another manager's label": {db: db(100).managed(500, `{"f:metadata":{}}`), pods: []*pod{running("p", 200)}},
		"no managedFields":        {db: db(100).undated(), pods: []*pod{running("p", 900)}, want: []string{"p: in-doubt undated"}},
		"not on a node, and finished": {db: db(500), pods: []*pod{
			running("a", 200).on(""),
			running("b", 200).with(func(p *pod) { p.Status.Phase = corev1.PodSucceeded }),
		}},
		"an ephemeral container": {
			db: db(500), want: []string{"p: in-doubt written"},
			pods: []*pod{running("p", 200).with(func(p *pod) {
				debug := corev1.EphemeralContainerCommon{Name: "debug", Env: p.Spec.Containers[0].Env}
				p.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: debug}}
			}).reads()},
		},
	})
}

func TestARecordClearsItsOwnPods(t *testing.T) {
	type edit = func(*api.Record, *api.Entry)
	inDoubt := func(w *app, p *pod) verdictCase {
		return verdictCase{db(500), w, []*pod{p}, []string{"p: in-doubt written"}}
	}
	unless := func(e edit) verdictCase { return inDoubt(web().recorded(e), webPod("p", 200)) }
	reused := func(r *api.Record, _ *api.Entry) { r.HashReused = true }
	doubt := func(from, until api.Second) edit {
		return func(_ *api.Record, e *api.Entry) { e.Doubt.Period = api.Period{From: from, Until: until} }
	}
	wantVerdicts(t, map[string]verdictCase{
		"the present hash":      {db: db(500), web: web().recorded(), pods: []*pod{webPod("p", 200)}},
		"even if it is undated": {db: db(500).undated(), web: web().recorded(), pods: []*pod{webPod("p", 200)}},
		"a reused hash":         {db: db(500), web: web().recorded(reused), pods: []*pod{webPod("p", 200)}},
		"a passing value": {
			db(500), web().recorded(doubt(400, 501)), []*pod{webPod("before", 200), webPod("during", 450), webPod("after", 600)},
			[]string{"during: in-doubt passing-value"},
		},

		"one that the metadata does not show": {
			db(100), web().recorded(doubt(400, 501)), []*pod{webPod("p", 450)}, []string{"p: in-doubt passing-value"},
		},

		"an earlier hash":             inDoubt(web().recorded(), webPod("p", 200).hashed("earlier")),
		"another owner's pod":         inDoubt(web().recorded(), running("p", 200).hashed("present")),
		"a key that it does not have": inDoubt(web().recorded(), webPod("p", 200).reads("password", "user")),
		"a reused hash, terminating":  inDoubt(web().recorded(reused), webPod("p", 200).terminating()),
		"a reused hash, with old pods": inDoubt(
			web().recorded(reused).with(func(w *app) { w.Status.Replicas = 2 }), webPod("p", 200)),
		"an earlier workload of the name": inDoubt(web().recorded().with(func(w *app) { w.UID = "later" }), webPod("p", 200)),
		"another version":                 unless(func(_ *api.Record, e *api.Entry) { e.ResourceVersion = "8" }),
		"a skipped source":                unless(func(_ *api.Record, e *api.Entry) { e.Skipped = true }),
		"an unwatched source":             unless(func(_ *api.Record, e *api.Entry) { e.Watch = api.Unwatched }),
		"a missed write":                  unless(func(r *api.Record, _ *api.Entry) { r.Hash = "other" }),
		"a record of another format":      unless(func(r *api.Record, _ *api.Entry) { r.Format = 2 }),
		"the doubt of an opt-in":          unless(doubt(api.Beginning, 501)),
		"an undo": unless(func(r *api.Record, e *api.Entry) {
			r.Rollout = &api.Rollout{Result: api.ResultUndone, For: []string{e.Ref}}
		}),
	})
}

func TestARecordProvesOtherPodsStale(t *testing.T) {
	readingAll := func() *app {
		return web().with(func(w *app) { w.Spec.Template.Spec = running("", 0).reads().mounts(dbVolume(), "").Spec })
	}
	changed := func(c api.Change) func(*api.Record, *api.Entry) {
		return func(r *api.Record, e *api.Entry) {
			c.Ref = e.Ref
			r.Changes = []api.Change{c}
		}
	}
	others := func() []*pod {
		return []*pod{running("old", 200), running("user", 200).reads("user"), running("across", 499), running("new", 600)}
	}
	want := []string{"across: in-doubt written", "old: stale changed", "user: in-doubt written"}
	password := api.Change{Keys: []string{"password"}, By: "vault", At: api.Second(500).Time()}
	wantVerdicts(t, map[string]verdictCase{
		"after its rollout":       {db(500), web().recorded(rolledAt500), others(), want},
		"while it is due":         {db(500), web().recorded(dueSince500), others(), want},
		"by the key that changed": {db(500), readingAll().recorded(rolledAt500, changed(password)), others(), want},
		"not by some unnamed key": {db(500), readingAll().recorded(rolledAt500), others()[:1], []string{"old: in-doubt written"}},
		"not once it is out of date": {
			db(700), web().recorded(rolledAt500, func(_ *api.Record, e *api.Entry) { e.ResourceVersion = "8" }), others()[:1],
			[]string{"old: in-doubt written"},
		},
		"a removed key, at an unknown time": {
			db(100), readingAll().recorded(rolledAt500, changed(api.Change{Removed: 1}), func(_ *api.Record, e *api.Entry) { e.Earlier = api.Earlier{} }),
			[]*pod{running("old", 200).reads().mounts(dbVolume(), "")}, []string{"old: in-doubt written"},
		},
		"a removed key, which the metadata does not show": {
			db(100), readingAll().recorded(rolledAt500, changed(api.Change{Removed: 1})),
			[]*pod{running("old", 200).reads().mounts(dbVolume(), ""), running("new", 600).reads().mounts(dbVolume(), "")},
			[]string{"old: stale changed"},
		},
	})
}

func TestAMissingSource(t *testing.T) {
	absent := func(_ *api.Record, e *api.Entry) { e.Version, e.Digest = api.Version{}, "" }
	wantVerdicts(t, map[string]verdictCase{
		"required": {
			pods: []*pod{running("a", 200), running("b", 200).waiting()},
			want: []string{"a: stale missing", "b: in-doubt missing"},
		},
		"optional, and perhaps never there": {pods: []*pod{running("p", 200).optional()}},
		"optional, and recorded as absent":  {web: web().recorded(absent), pods: []*pod{webPod("p", 200).optional()}},
		"optional, and recorded as present": {
			web: web().recorded(), pods: []*pod{webPod("p", 200).optional()}, want: []string{"p: in-doubt missing"},
		},
		"optional, and seen to go by another's record": {
			web: web().recorded(rolledAt500, absent), pods: []*pod{running("old", 200).optional(), running("new", 600).optional()},
			want: []string{"old: stale missing"},
		},
	})
}

func TestAPinnedPodHasItsCopy(t *testing.T) {
	cases := func() map[string]verdictCase {
		pinned := func(digest api.Digest, key api.KeyID) []*pod { return []*pod{webPod("p", 950).pinnedTo(digest, key)} }
		return map[string]verdictCase{
			"of today's content":   {db(500), web().recorded(), pinned("today", "key"), nil},
			"of other content":     {db(500), web().recorded(), pinned("before", "key"), []string{"p: stale pinned"}},
			"while a roll is due":  {db(500), web().recorded(dueSince500), pinned("before", "key"), []string{"p: stale pinned"}},
			"under an earlier key": {db(500), web().recorded(), pinned("other", "lost"), []string{"p: in-doubt pinned"}},
			"with no record":       {db(500), web(), pinned("today", "key"), []string{"p: in-doubt pinned"}},
			"of a deleted source":  {nil, web(), pinned("today", "key"), []string{"p: stale missing"}},
		}
	}
	onlyDB := func(c *cluster) { c.selection.Sources = []api.Ref{{Namespace: home, Kind: api.Secret, Name: "db"}} }
	t.Run("known by its label", func(t *testing.T) {
		wantVerdicts(t, cases(), onlyDB, func(c *cluster) { c.secrets = append(c.secrets, pinnedCopy()) })
	})
	t.Run("known by its name", func(t *testing.T) { wantVerdicts(t, cases(), onlyDB) })
}

func TestANodeKeepsAnImmutableSource(t *testing.T) {
	cachedOn := func(nodes api.Nodes) *app {
		return web().recorded(func(_ *api.Record, e *api.Entry) { e.CachedOn = nodes })
	}
	twoNodes := func() []*pod { return []*pod{webPod("a", 600), running("b", 600).on("node-b")} }
	holder := running("holder", 200).reads().with(func(p *pod) { p.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "db"}} })
	wantVerdicts(t, map[string]verdictCase{
		"for an older pod that comes later": {
			db: immutableDB(500), pods: append(twoNodes(), running("old", 200)),
			want: []string{"a: in-doubt cached-on-node", "old: in-doubt cached-on-node"},
		},
		"for one that consumes nothing": {db: immutableDB(500), pods: append(twoNodes(), holder), want: []string{"a: in-doubt cached-on-node"}},
		"but not a mutable one":         {db: db(500), pods: append(twoNodes(), holder)},
		"as a record says":              {immutableDB(500), cachedOn("node-b"), twoNodes(), []string{"b: stale cached-on-node"}},
		"if its successor is mutable":   {db(500), cachedOn("node-a"), twoNodes(), []string{"a: stale cached-on-node"}},
		"on nodes that it does not name": {
			immutableDB(500), cachedOn(api.AnyNode), twoNodes(), []string{"a: in-doubt cached-on-node", "b: in-doubt cached-on-node"},
		},
	})

	stateful := func(name string) *pod { return running(name, 600).ownedBy("apps/v1", "StatefulSet", "queue") }
	wantVerdicts(t, map[string]verdictCase{
		"after a rolling update":       {immutableDB(500), web(), []*pod{webPod("p", 600)}, []string{"p: in-doubt name-reused"}},
		"unless a record clears it":    {immutableDB(500), web().recorded(), twoNodes(), nil},
		"or it came with the revision": {immutableDB(301), web(), []*pod{webPod("p", 600)}, nil},
		"or pods never overlap": {
			immutableDB(500), web(), []*pod{webPod("p", 600), stateful("shared"), stateful("alone").on("node-b")},
			[]string{"p: in-doubt name-reused", "shared: in-doubt name-reused"},
		},
	}, func(c *cluster) { c.revisions = []api.Second{300} })
}
