package pods

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// changedAt is the history of a source whose content restamp saw change in that second.
func changedAt(second api.Second) History {
	return History{Doubtful: api.Before(second + 1), Other: api.Before(second)}
}

// passing is that of a source that may have had other content for a while.
func passing(from, until api.Second) History { return History{Doubtful: period(from, until)} }

func optional(pod *corev1.Pod) { pod.Spec.Containers[0].EnvFrom[0].SecretRef.Optional = new(true) }

func TestVerdicts(t *testing.T) {
	started, restarted := app(running(1020)), app(running(2010), ran(1020, 2000))
	otherSource := func(pod *corev1.Pod) { pod.Spec.Containers[0] = withVariables("app", "other") }
	otherFile := mounting("elsewhere", corev1.KeyToPath{Key: "password", Path: "password"})
	tests := map[string]struct {
		pod     *corev1.Pod
		via     source.Via
		history History
		want    Verdict
	}{
		"no doubt":                            {newPod(started), source.Env, History{}, Fresh},
		"changed before the pod's creation":   {newPod(started), source.Env, changedAt(999), Fresh},
		"changed in the second of that":       {newPod(started), source.Env, changedAt(1000), InDoubt},
		"changed while it started":            {newPod(started), source.Env, changedAt(1010), InDoubt},
		"changed within the skew of a start":  {newPod(started), source.Env, changedAt(1025), InDoubt},
		"changed later":                       {newPod(started), source.Env, changedAt(1026), Stale},
		"only known to be written later":      {newPod(started), source.Env, WrittenAt(1500, false), InDoubt},
		"changed while it waits to start":     {newPod(app(waiting)), source.Env, changedAt(1500), InDoubt},
		"changed before it has a node":        {newPod(on("")), source.Env, changedAt(1500), Fresh},
		"a passing value while it started":    {newPod(started), source.Env, passing(1005, 1008), InDoubt},
		"a passing value while it ran":        {newPod(started), source.Env, passing(1026, 1030), Fresh},
		"a passing value while it restarted":  {newPod(restarted), source.Env, passing(2003, 2005), InDoubt},
		"restarted since the change":          {newPod(restarted), source.Env, changedAt(1994), Fresh},
		"restarted within the skew of that":   {newPod(restarted), source.Env, changedAt(1995), InDoubt},
		"a subPath that may not be refreshed": {newPod(mounting("key"), restarted), source.SubPath, changedAt(1905), InDoubt},
		"a subPath that has been refreshed":   {newPod(mounting("key"), restarted), source.SubPath, changedAt(1904), Fresh},
		"a subPath that shows no key":         {newPod(otherFile, started), source.SubPath, changedAt(1500), Fresh},
		"the files that it started with":      {newPod(mounting(""), started), source.Volume, changedAt(1500), Stale},
		"another way to consume the source":   {newPod(mounting(""), started), source.Env, changedAt(1500), Fresh},
		"another source":                      {newPod(otherSource, started), source.Env, changedAt(1500), Fresh},
		"an included source":                  {newPod(otherSource, started), source.Include, changedAt(1500), Stale},
		"an included source, since a restart": {newPod(otherSource, restarted), source.Include, changedAt(1500), Fresh},
		"an init container, which no restart renews": {
			newPod(initContainer("", ran(1001, 1002)), restarted), source.Env, changedAt(1500), Stale,
		},

		"created together":                {newPod(started), source.Env, WrittenAt(created, true), Fresh},
		"created together, and optional":  {newPod(optional, started), source.Env, WrittenAt(created, true), InDoubt},
		"written in the pod's second":     {newPod(started), source.Env, WrittenAt(created, false), InDoubt},
		"created a second after the pod":  {newPod(started), source.Env, WrittenAt(created+1, true), InDoubt},
		"created and started in a second": {newPod(app(running(created)), reported(created)), source.Env, WrittenAt(created, true), InDoubt},
	}
	for name, test := range tests {
		if got := Of(test.pod).Judge(useOfDB(test.via), test.history); got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
}

func TestVerdictsOnPinnedPods(t *testing.T) {
	pinnedTo := func(digest api.Digest) option {
		pins := api.PinList{Sources: []api.Pin{{Ref: "secret/db", Digest: digest}}}.Pins()
		return func(pod *corev1.Pod) { pod.Annotations = map[string]string{api.PinsAnnotation: string(pins)} }
	}
	onCopy := func(pod *corev1.Pod) { pod.Spec.Containers[0] = withVariables("app", "db-copy") }
	started := app(running(1020))
	tests := map[string]struct {
		pod     *corev1.Pod
		changed api.Second
		today   api.Digest
		want    Verdict
	}{
		"a copy of today's content, however old": {newPod(pinnedTo("new"), onCopy, started), 1500, "new", Fresh},
		"a copy of other content, however new":   {newPod(pinnedTo("old"), onCopy, started), 500, "new", Stale},
		"such a copy, before it has a node":      {newPod(pinnedTo("old"), onCopy, on("")), 500, "new", Stale},
		"such a copy, once it has finished":      {newPod(pinnedTo("old"), onCopy, inPhase(corev1.PodFailed)), 500, "new", Fresh},
		"no digest to compare with":              {newPod(pinnedTo("old"), onCopy, started), 1500, "", Fresh},
		"a missed pin, before the change":        {newPod(pinnedTo("new"), started), 1500, "new", Stale},
		"a missed pin, after the change":         {newPod(pinnedTo("old"), started), 500, "new", Fresh},
	}
	for name, test := range tests {
		history := changedAt(test.changed)
		history.Digest = test.today
		if got := Of(test.pod).Judge(useOfDB(source.Env), history); got != test.want {
			t.Errorf("%s: %s, want %s", name, got, test.want)
		}
	}
	if Of(newPod(pinnedTo("old"), onCopy)).Consumes(db) || !Of(newPod(pinnedTo("old"))).Consumes(db) {
		t.Error("want only the pod that has missed its pin to consume the source")
	}
}

func TestNotFresh(t *testing.T) {
	named := func(name string, options ...option) Pod {
		pod := newPod(options...)
		pod.Name = name
		return Of(pod)
	}
	all := []Pod{named("stale", app(running(1020))), named("fresh", createdAt(2000)), named("in-doubt")}
	got := Names(NotFresh(all, useOfDB(source.Env), changedAt(1500)))
	if want := []string{"in-doubt", "stale"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if all[1].Name != "fresh" {
		t.Errorf("the listing has become %v", Names(all))
	}
}
