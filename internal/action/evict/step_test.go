package evict

import (
	"strings"
	"testing"
	"time"

	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/workload"
)

func TestStep(t *testing.T) {
	now := time.Now()
	pod := func(old bool, p pods.Pod) Pod { return Pod{Pod: p, Old: old} }
	states := map[string]Pod{
		"old":         pod(true, pods.Pod{Ready: true}),
		"old-unready": pod(true, pods.Pod{}),
		"leaving":     pod(true, pods.Pod{Terminating: true, Since: now}),
		"stranded":    pod(true, pods.Pod{Terminating: true}),
		"new":         pod(false, pods.Pod{Ready: true}),
		"just-ready":  pod(false, pods.Pod{Ready: true, Since: now}),
		"starting":    pod(false, pods.Pod{Since: now}),
		"stuck":       {},
	}
	for pods, want := range map[string]struct {
		phase workload.Phase
		evict string
	}{
		"db-2=old db-10=old db-9=old":                {workload.Rolling, "db-10"},
		"db-0=old db-1=old db-2=new":                 {workload.Rolling, "db-1"},
		"db-0=old db-1=old db-2=leaving":             {workload.Rolling, ""},
		"db-0=old db-1=old":                          {workload.Rolling, ""},
		"db-0=old db-1=old db-2=starting":            {workload.Rolling, ""},
		"db-0=old db-1=old db-2=just-ready":          {workload.Rolling, ""},
		"db-0=old-unready db-1=old db-2=old-unready": {workload.Rolling, "db-0"},
		"db-0=old-unready":                           {workload.Rolling, "db-0"},
		"db-0=old-unready db-1=old db-2=stuck":       {workload.Failed, ""},
		"db-0=old db-1=old db-2=stranded":            {workload.Failed, ""},
		"db-0=new db-1=new db-2=new":                 {workload.Complete, ""},
	} {
		set := Set{Desired: 3, MinReady: time.Minute, Deadline: 10 * time.Minute, Progressed: now}
		for field := range strings.FieldsSeq(pods) {
			name, state, _ := strings.Cut(field, "=")
			pod := states[state]
			pod.Name = name
			set.Pods = append(set.Pods, pod)
		}
		phase, pod := set.Step(now)
		if pod == nil {
			pod = &Pod{}
		}
		if phase != want.phase || pod.Name != want.evict {
			t.Errorf("%s: got phase %d and the eviction of %q, want %+v", pods, phase, pod.Name, want)
		}
	}
}

func TestMissingPodFailsTheRolloutAtTheDeadline(t *testing.T) {
	now := time.Now()
	set := Set{Pods: []Pod{{Pod: pods.Pod{Name: "db-0", Ready: true}, Old: true}}, Desired: 2, Deadline: time.Minute, Progressed: now}
	for after, want := range map[time.Duration]workload.Phase{time.Minute - 1: workload.Rolling, time.Minute: workload.Failed} {
		if phase, pod := set.Step(now.Add(after)); phase != want || pod != nil {
			t.Errorf("after %v: got phase %d and the eviction of %v, want phase %d", after, phase, pod, want)
		}
	}
}
