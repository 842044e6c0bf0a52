package inspect

import (
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/workload"
)

// failureDetail says how the rollout has failed. aboutPods is the answer unless the workload's kind has a better one.
func failureDetail(view *workload.View, aboutPods string) string {
	switch {
	case view.Record.LastRollout().Job == api.JobWanted:
		return "the Job " + lastJob(view) + " could not be created"
	case view.Kind.RunsJobs():
		return "the Job " + lastJob(view) + " has failed, or was deleted"
	case view.Progress.Aborted:
		return "its rollout was aborted"
	default:
		return aboutPods
	}
}

// failureRemedy says what to do about a failed rollout, and gives the command to start with.
func failureRemedy(f Facts) (string, Command) {
	view := f.View
	describe := Kubectl(runner(view), "describe")
	switch {
	case view.Record.LastRollout().Job == api.JobWanted:
		return "this workload's Events say why", describe
	case view.Kind.RunsJobs():
		job := Name{Namespace: view.Namespace, Kind: "job", Name: lastJob(view)}
		return "find out why, and mend the config, which runs another", Kubectl(job, "describe")
	case view.Progress.Aborted:
		return "mend the config, which rolls it again, or undo or retry the rollout with Argo's plugin", describe
	case view.Kind.IsStatefulSet() && !view.Evicts && view.Pins == "":
		remedy := "find out why, mend the config, and then delete the pod that is not ready, " +
			"since a StatefulSet does not replace it"
		if unready := pods.Names(unreadyPods(f)); len(unready) > 0 {
			remedy += " (" + advice.Names(unready) + ")"
		}
		return remedy, describe
	default:
		return "find out why, and mend the config, which rolls it again, or go back with restamp undo", describe
	}
}

// lastJob names the Job that restamp has run last. Until it has run one, that is the workload itself.
func lastJob(view *workload.View) string {
	if last := lastRollout(view); last != nil {
		return last.Job
	}
	return view.Name
}
