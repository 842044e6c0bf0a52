package pods

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
)

func TestWhenAContainerCanHaveRead(t *testing.T) {
	const sidecar = corev1.ContainerRestartPolicyAlways
	tests := map[string]struct {
		pod       *corev1.Pod
		variables api.Period
		// files are as the variables, unless they are given.
		files api.Period
	}{
		"it has no status yet":   {pod: newPod(), variables: period(created, 0)},
		"it waits for its image": {pod: newPod(app(waiting), reported(1001)), variables: period(created, 0)},
		"a first start, with the skew": {
			pod: newPod(app(running(1020)), reported(1100)), variables: period(created, 1026),
		},
		"a first start, which was reported at once": {
			pod: newPod(app(running(1020)), reported(1020)), variables: period(created, 1021),
		},
		"a first start, with no managedFields": {pod: newPod(app(running(1020))), variables: period(created, 1026)},
		"the latest report counts": {
			pod: newPod(app(running(1020)), reported(1021), reported(1000)), variables: period(created, 1022),
		},
		"a write of the metadata is no report": {
			pod: newPod(app(running(1020)), written("", 1000)), variables: period(created, 1026),
		},
		"a restart": {
			pod:       newPod(app(running(2010), ran(1020, 2000)), reported(2100)),
			variables: period(1995, 2016), files: period(1905, 2016),
		},
		"a restart soon after the pod's creation": {
			pod:       newPod(app(running(1030), ran(1001, 1020)), reported(1100)),
			variables: period(1015, 1036), files: period(created, 1036),
		},
		"a restart after an exit that has no time": {
			pod:       newPod(app(running(2010), corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})),
			variables: period(created, 2016),
		},
		"it waits to restart": {
			pod: newPod(app(waiting, ran(1020, 2000))), variables: period(1995, 0), files: period(1905, 0),
		},
		"it has just exited, and will restart": {
			pod: newPod(app(ran(1500, 2000), ran(1020, 1490))), variables: period(1995, 0), files: period(1905, 0),
		},
		"an init container that has finished": {
			pod: newPod(initContainer("", ran(1010, 1500))), variables: period(created, 1016),
		},
		"an init container that has finished at its second try": {
			pod:       newPod(initContainer("", ran(1210, 1500), ran(1010, 1200))),
			variables: period(1195, 1216), files: period(1105, 1216),
		},
		"an init container with a restart policy of its own": {
			pod:       newPod(initContainer(corev1.ContainerRestartPolicyOnFailure, ran(1010, 1500))),
			variables: period(created, 1016),
		},
		"a sidecar that runs": {pod: newPod(initContainer(sidecar, running(1010))), variables: period(created, 1016)},
		"a sidecar that has exited": {
			pod:       newPod(neverRestarting, initContainer(sidecar, ran(1010, 1500))),
			variables: period(1495, 0), files: period(1405, 0),
		},
		"a node that shows that it is a minute behind": {
			pod: newPod(accepted(940), app(running(960)), reported(1100)), variables: period(created, 1026),
		},
		"a node that is far behind, and does not show by how much": {
			pod: newPod(app(running(900))), variables: period(created, created+1),
		},
		"a node that shows that it is a minute ahead": {
			pod:       newPod(app(running(2070), ran(1080, 2060)), reported(2010)),
			variables: period(1995, 2011), files: period(1905, 2011),
		},
		"a clock that was set back between the exit and the start": {
			pod:       newPod(app(running(2010), ran(1020, 2500))),
			variables: period(2015, 2016), files: period(1925, 2016),
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if test.files.Empty() {
				test.files = test.variables
			}
			got := Of(test.pod).Containers[0]
			if got.Variables != test.variables || got.Files != test.files {
				t.Errorf("variables %d and files %d, want %d and %d", got.Variables, got.Files, test.variables, test.files)
			}
		})
	}
}

func TestWhichContainersCount(t *testing.T) {
	tests := map[string]struct {
		pod  *corev1.Pod
		want []string
	}{
		"of every sort": {
			newPod(initContainer("", ran(1001, 1002)), app(running(1003)), debugger(running(2000))),
			[]string{"init", "app", "debugger"},
		},
		"of a terminating pod":        {newPod(app(running(1003)), terminating), []string{"app"}},
		"a debugger that has ended":   {newPod(app(running(1003)), debugger(ran(2000, 2001))), []string{"app"}},
		"one that will not restart":   {newPod(neverRestarting, app(ran(1003, 1004))), nil},
		"of a pod that has no node":   {newPod(on("")), nil},
		"of a pod that has succeeded": {newPod(app(ran(1003, 1004)), inPhase(corev1.PodSucceeded)), nil},
		"of a pod that has failed":    {newPod(app(running(1003)), inPhase(corev1.PodFailed)), nil},
	}
	for name, test := range tests {
		var got []string
		for _, c := range Of(test.pod).Containers {
			got = append(got, c.Name)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestReadiness(t *testing.T) {
	condition := func(kind corev1.PodConditionType, status corev1.ConditionStatus) option {
		return func(pod *corev1.Pod) {
			pod.Status.Conditions = []corev1.PodCondition{{Type: kind, Status: status, LastTransitionTime: at(1500)}}
		}
	}
	tests := map[string]struct {
		pod   *corev1.Pod
		ready bool
		since int64
	}{
		"only scheduled": {newPod(condition(corev1.PodScheduled, corev1.ConditionTrue)), false, created},
		"ready":          {newPod(condition(corev1.PodReady, corev1.ConditionTrue)), true, 1500},
		"unready":        {newPod(condition(corev1.PodReady, corev1.ConditionFalse)), false, 1500},
		"terminating":    {newPod(condition(corev1.PodReady, corev1.ConditionTrue), terminating), true, 3000},
	}
	for name, test := range tests {
		if got := Of(test.pod); got.Ready != test.ready || got.Since.Unix() != test.since {
			t.Errorf("%s: ready: %t since %d, want %t since %d", name, got.Ready, got.Since.Unix(), test.ready, test.since)
		}
	}
}
