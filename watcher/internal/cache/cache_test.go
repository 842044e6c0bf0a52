package cache_test

import (
	"testing"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/workload"
)

func TestEvents(t *testing.T) {
	shared, own, unnamed := apitest.ConfigMap("shared"), apitest.ConfigMap("own"), apitest.ConfigMap("unnamed")
	web, db := apitest.Deployment("web").EnvFrom("shared", "own"), apitest.StatefulSet("db").EnvFrom("shared")
	agent := apitest.DaemonSet("agent").EnvFrom("shared")
	up := apitest.Fields{"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}

	for name, test := range map[string]struct {
		change func(*fixture)
		// gone are those of web and db that have left the cache.
		added, enqueued, gone string
	}{
		"a new workload":                   {change: func(f *fixture) { f.put(agent) }, added: "agent", enqueued: "agent"},
		"one that has not opted in":        {change: func(f *fixture) { f.put(agent.Unlabelled()) }},
		"a new setting":                    {change: func(f *fixture) { f.put(web.Annotation(api.HoldAnnotation, "true")) }, enqueued: "web"},
		"a new record":                     {change: func(f *fixture) { f.put(web.Record(api.Record{})) }, enqueued: "web"},
		"a status that ends a rollout":     {change: func(f *fixture) { f.put(web.Set("status", up)) }, enqueued: "web"},
		"a status that only counts pods":   {change: func(f *fixture) { f.put(web.Set("status.replicas", 1)) }},
		"someone else's annotation":        {change: func(f *fixture) { f.put(web.Annotation("example.com/owner", "us")) }},
		"a deleted workload":               {change: func(f *fixture) { f.delete(web) }, enqueued: "web", gone: "web"},
		"one that loses its label":         {change: func(f *fixture) { f.put(web.Unlabelled()) }, enqueued: "web", gone: "web"},
		"one whose label says no":          {change: func(f *fixture) { f.put(web.Label(api.EnabledLabel, "false")) }, enqueued: "web", gone: "web"},
		"one that a finalizer keeps":       {change: func(f *fixture) { f.put(web.Set("metadata.deletionTimestamp", "2000-01-01T00:00:00Z")) }, enqueued: "web", gone: "web"},
		"a source of both":                 {change: func(f *fixture) { f.put(shared) }, enqueued: "db web"},
		"a source of one":                  {change: func(f *fixture) { f.put(own) }, enqueued: "web"},
		"a source of none":                 {change: func(f *fixture) { f.put(unnamed) }},
		"a namesake in another namespace":  {change: func(f *fixture) { f.put(shared.In("other")) }},
		"a deleted source":                 {change: func(f *fixture) { f.delete(own) }, enqueued: "web"},
		"a source that loses its label":    {change: func(f *fixture) { f.put(own.Unlabelled()) }, enqueued: "web"},
		"a listing that finds all as was":  {change: func(f *fixture) { f.unwatched(func() {}) }},
		"a listing with a written source":  {change: func(f *fixture) { f.unwatched(func() { f.put(own) }) }, enqueued: "web"},
		"a listing without a source":       {change: func(f *fixture) { f.unwatched(func() { f.delete(own) }) }, enqueued: "web"},
		"a listing with a written db":      {change: func(f *fixture) { f.unwatched(func() { f.put(db) }) }, enqueued: "db"},
		"a listing without db":             {change: func(f *fixture) { f.unwatched(func() { f.delete(db) }) }, enqueued: "db", gone: "db"},
		"a listing with another db":        {change: func(f *fixture) { f.unwatched(func() { f.put(db.Set("metadata.uid", "another")) }) }, added: "db", enqueued: "db"},
		"a call for all":                   {change: (*fixture).EnqueueAll, enqueued: "db web"},
		"a call for one":                   {change: func(f *fixture) { f.Enqueue(db.ID(f.server.Kinds)) }, enqueued: "db"},
		"a call for one that is not there": {change: func(f *fixture) { f.Enqueue(agent.ID(f.server.Kinds)) }},
	} {
		setup{objects: objects{shared, own, unnamed, web, db}}.run(t, name, func(f *fixture) {
			f.handler.take()
			test.change(f)
			added, enqueued := f.handler.take()
			var gone []string
			for _, w := range (objects{db, web}) {
				if id := w.ID(f.server.Kinds); f.View(id) == nil {
					gone = append(gone, id.Name)
				}
			}
			f.want("added", names(test.added), added)
			f.want("enqueued", names(test.enqueued), enqueued)
			f.want("gone", names(test.gone), gone)
		})
	}
}

func TestDependents(t *testing.T) {
	web, db := apitest.Deployment("web").EnvFrom("a", "b"), apitest.StatefulSet("db").EnvFrom("a")
	type counts = map[string]int
	for name, test := range map[string]struct {
		change func(*fixture)
		want   counts
	}{
		"as listed":                      {func(*fixture) {}, counts{"a": 2, "b": 1}},
		"a workload names others":        {func(f *fixture) { f.put(web.EnvFrom("b", "c")) }, counts{"a": 1, "b": 1, "c": 1}},
		"a workload names one two times": {func(f *fixture) { f.put(db.Annotation(api.IncludeAnnotation, "configmap/a")) }, counts{"a": 2, "b": 1}},
		"a workload goes":                {func(f *fixture) { f.delete(web) }, counts{"a": 1}},
		"a source goes":                  {func(f *fixture) { f.delete(apitest.ConfigMap("a")) }, counts{"a": 2, "b": 1}},
	} {
		all := objects{web, db, apitest.ConfigMap("a"), apitest.ConfigMap("b"), apitest.ConfigMap("c")}
		setup{objects: all}.run(t, name, func(f *fixture) {
			test.change(f)
			got := counts{}
			for _, name := range names("a b c") {
				// Nothing may be kept of a source that has no dependent.
				if meta, dependents := f.Source(configMapRef(name)); dependents > 0 || !meta.IsZero() {
					got[name] = dependents
				}
			}
			f.want("dependents", test.want, got)
		})
	}
}

func TestLostRecord(t *testing.T) {
	bare := apitest.Deployment("web")
	first, second := bare.Record(api.Record{Reported: "first"}), bare.Record(api.Record{Reported: "second"})
	type outcome struct {
		// Lost is the mark of the lost record, and Seen whether RecordSeen has moved.
		Lost string
		Seen bool
	}
	for name, test := range map[string]struct {
		writes objects
		want   outcome
	}{
		"a write keeps the record":            {objects{first}, outcome{}},
		"a write drops it":                    {objects{bare}, outcome{Lost: "first", Seen: true}},
		"a further write lacks it too":        {objects{bare, bare}, outcome{Lost: "first", Seen: true}},
		"the last one counts":                 {objects{second, bare}, outcome{Lost: "second", Seen: true}},
		"it comes back as it was":             {objects{bare, first}, outcome{Seen: true}},
		"a damaged one takes its place":       {objects{bare.Annotation(api.RecordAnnotation, "{")}, outcome{Seen: true}},
		"another workload has taken its name": {objects{bare.Set("metadata.uid", "another")}, outcome{Seen: true}},
		"the workload opts out, and in anew":  {objects{bare.Unlabelled(), bare}, outcome{Seen: true}},
	} {
		setup{objects: objects{first}}.run(t, name, func(f *fixture) {
			seen := f.get(bare).RecordSeen
			f.put(test.writes...)
			w := f.get(bare)
			got := outcome{Seen: w.RecordSeen != seen}
			if w.LostRecord != nil {
				got.Lost = w.LostRecord.Reported
			}
			f.want("outcome", test.want, got)
		})
	}
}

func TestReferrers(t *testing.T) {
	holder := apitest.Deployment("web").Set("spec.replicas", 0)
	blue := apitest.Rollout("blue").TemplateFrom("web").Set("status.phase", "Healthy")
	amber := apitest.Rollout("amber").TemplateFrom("web").Set("status.phase", "Progressing")

	for name, test := range map[string]struct {
		change              func(*fixture)
		referrers, enqueued string
		phase               workload.Phase
	}{
		"as listed":                   {change: func(*fixture) {}, referrers: "blue", phase: workload.Complete},
		"another comes":               {func(f *fixture) { f.put(amber) }, "amber blue", "amber web", workload.Rolling},
		"one that has not opted in":   {func(f *fixture) { f.put(amber.Unlabelled()) }, "amber blue", "amber web", workload.Rolling},
		"one in another namespace":    {func(f *fixture) { f.put(amber.In("other")) }, "blue", "amber", workload.Complete},
		"its status is the holder's":  {func(f *fixture) { f.put(blue.Set("status.phase", "Degraded")) }, "blue", "blue web", workload.Failed},
		"it takes another's template": {func(f *fixture) { f.put(blue.TemplateFrom("api")) }, "", "blue web", workload.Empty},
		"it goes":                     {func(f *fixture) { f.delete(blue) }, "", "blue web", workload.Empty},
		"the holder goes and returns": {func(f *fixture) { f.delete(holder); f.put(holder) }, "blue", "blue web", workload.Complete},
	} {
		setup{objects: objects{holder, blue}}.run(t, name, func(f *fixture) {
			f.handler.take()
			test.change(f)
			var referrers []string
			for _, rollout := range f.get(holder).Referrers() {
				referrers = append(referrers, rollout.Name)
			}
			_, enqueued := f.handler.take()
			f.want("referrers", names(test.referrers), referrers)
			f.want("enqueued", names(test.enqueued), enqueued)
			f.want("phase", test.phase, f.get(holder).Progress.Phase)
		})
	}
}

func TestLive(t *testing.T) {
	rolling := apitest.Deployment("web").EnvFrom("config")
	up := rolling.Set("status", apitest.Fields{"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1})
	for name, test := range map[string]struct {
		cached, stored apitest.Object
		wantSame       bool
	}{
		"nothing has changed":                  {up, up, true},
		"it has lost its pod":                  {up, rolling, true},
		"it has a hold":                        {up, up.Annotation(api.HoldAnnotation, "true"), false},
		"it has a record":                      {up, up.Record(api.Record{}), false},
		"it consumes another source":           {up, up.EnvFrom("other"), false},
		"it is healthy now, and so has limits": {rolling, up, false},
		"it is resumed, and so has limits":     {up.Set("spec.paused", true), up, false},
		"it has gone":                          {up, up.In("other"), false},
	} {
		setup{objects: objects{test.cached}}.run(t, name, func(f *fixture) {
			w := f.get(test.cached)
			f.delete(test.cached)
			f.put(test.stored)
			f.want("same", test.wantSame, must(f.Live(f.t.Context(), w)).Same)
		})
	}
}
