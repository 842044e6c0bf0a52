package inspect

import (
	"testing"
	"time"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// StartedPod has read secret/db as a variable, within the two seconds after that time.
func (s *scene) StartedPod(name, node string, at time.Time) *scene {
	read := api.Period{From: api.SecondOf(at), Until: api.SecondOf(at) + 2}
	app := pods.Container{Name: "app", Uses: []source.Use{{Ref: secret("db"), Via: source.Env}}, Variables: read, Files: read}
	s.facts.Staying = append(s.facts.Staying, pods.Pod{Namespace: home, Name: name, Node: node, Containers: []pods.Container{app}})
	return s
}

// Doubt notes that secret/db had other content for ten seconds, a minute ago.
func (s *scene) Doubt() *scene {
	s.entry("db").Doubt.Period = api.Period{From: api.SecondOf(minuteAgo), Until: api.SecondOf(minuteAgo) + 10}
	return s
}

// OptedInLate notes that secret/db was last written a minute ago, before the workload opted in.
func (s *scene) OptedInLate() *scene {
	s.entry("db").Doubt = api.Doubt{Period: api.Before(api.SecondOf(minuteAgo)), NoRollout: true}
	return s
}

func (s *scene) CachedOn(nodes api.Nodes) *scene {
	s.entry("db").CachedOn = nodes
	return s
}

func (s *scene) PodsForbidden() *scene {
	s.facts.PodsUnlisted = "forbidden"
	return s
}

func TestThePodsDecideWhereTheRecordHasADoubt(t *testing.T) {
	const (
		owed      = "restamp is about to roll it, since some pods may have other content of secret/db"
		tolerated = "some pods may have other content of secret/db"
		cached    = "nodes still serve the old content of the immutable secret/db"
		unlisted  = " (its pods could not be listed)"
	)
	stateCases{
		"no pod started on the passing value": {
			deployment().Doubt().StartedPod("before", "a", created).StartedPod("after", "a", now),
			outcome{State: Current},
		},
		"one did": {
			deployment().Doubt().StartedPod("before", "a", created).StartedPod("during", "a", minuteAgo),
			outcome{Pending, owed + " (during)", nil},
		},
		"unlisted pods may have": {deployment().Doubt().PodsForbidden(), outcome{Pending, owed + unlisted, nil}},
		"a pod from before an opt-in's last write": {
			deployment().OptedInLate().StartedPod("before", "a", created).StartedPod("after", "a", now),
			outcome{Stale, tolerated + " (before)", reasons{advice.PodsStale}},
		},
		"such pods have gone": {deployment().OptedInLate().StartedPod("after", "a", now), outcome{State: Current}},
		"a new pod on a node that has the replaced source": {
			deployment().CachedOn("a").StartedPod("served", "a", now).StartedPod("elsewhere", "b", now),
			outcome{Stale, cached + " (served)", reasons{advice.Cached("").Topic}},
		},
		"no pod on such a node": {deployment().CachedOn("a").StartedPod("elsewhere", "b", now), outcome{State: Current}},
		"unlisted pods may be on one": {
			deployment().CachedOn("a").PodsForbidden(),
			outcome{Stale, cached + unlisted, reasons{advice.Cached("").Topic}},
		},
		"a write that the webhook missed": {
			deployment().Record(func(r *api.Record) { r.Hash = "dropped" }),
			outcome{Pending, "it was changed while restamp was away, and its pods are about to be checked", nil},
		},
	}.run(t)
}
