package audit

import (
	"slices"

	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/workload"
)

// remedy says what gives the group's containers today's content. What lies with the source comes first,
// then what restamp has in hand, and then what replaces the pods of such an owner.
func (a *Audit) remedy(g *group) (string, inspect.Command) {
	switch {
	case g.terminating:
		return "Wait until the pods have gone.", g.onPods("wait", "--for=delete")
	case g.reason == Missing:
		return "Create the source, or take it out of the pod spec. Then replace the pods.", ""
	case g.reason == Undated:
		return "Write the source with a server-side apply, which dates it. Then replace the pods.", ""
	case g.reason == NameReused:
		return "Give the source a new name. Scaling to zero mends it too, but leaves no trace that an audit can see.", ""
	case g.reason == CachedOnNode:
		return "A rolling update does not help. Give the source a new name, " +
			"or stop all the pods that name it and wait until they have gone.", g.scaleToZero()
	}

	recorded := a.recordedFor(g)
	switch {
	case slices.ContainsFunc(recorded, func(u recordedUse) bool { return u.due || !u.entry.Doubt.Empty() }):
		return "Start the rollout that restamp has noted.", inspect.Restamp(g.owner, "roll")
	case slices.ContainsFunc(recorded, func(u recordedUse) bool { return u.reloading }):
		return "Let the reload finish, or correct the config if it has failed.", inspect.Restamp(g.owner, "explain")
	case g.reason == Pinned && slices.ContainsFunc(recorded, func(u recordedUse) bool { return u.declined }):
		return "The workload was rolled back from today's content. Mend the source, which rolls it again.", ""
	case g.reason == Pinned && g.verdict == pods.InDoubt && len(recorded) > 0:
		return "Wait until restamp has noted the source's version, or ask it now.", inspect.Restamp(g.owner, "explain")
	default:
		return g.replacement()
	}
}

// recordedFor returns what the owner's own record says of the source.
func (a *Audit) recordedFor(g *group) []recordedUse {
	holder := a.holderOf(g.workload)
	if holder == nil || holder.stamp == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(holder.stamp.uses), func(u recordedUse) bool { return u.ref != g.source })
}

func (g *group) replacement() (string, inspect.Command) {
	switch g.owner.Kind {
	case deploymentKind, statefulSetKind, daemonSetKind:
		return g.rollout()
	case argoRolloutKind:
		restart := inspect.Shell("kubectl", "argo", "rollouts", "restart", g.owner.Name, "-n", g.owner.Namespace)
		return "Restart the Rollout.", restart
	case JobKind, cronJobKind:
		return "Let the Job finish, or delete its pods, which it counts as failed.", g.onPods("delete")
	case PodKind:
		return "Delete the pod and create it again, since no controller will.", g.onPods("delete")
	default:
		return "Delete the pods, for their controller to replace.", g.onPods("delete")
	}
}

// rollout is for the kinds that kubectl rollout takes.
func (g *group) rollout() (string, inspect.Command) {
	command := func(verb string) inspect.Command {
		return inspect.Shell("kubectl", "-n", g.owner.Namespace, "rollout", verb, g.owner.Local())
	}
	switch w := g.workload; {
	case w == nil:
	case w.keepsPods:
		return "Delete the pods, since the update strategy leaves them as they are.", g.onPods("delete")
	case w.phase == workload.Paused:
		return "Resume the workload, which replaces no pod while it is paused.", command("resume")
	case w.hasOldPods:
		return "Let the rollout that has started finish.", command("status")
	case w.operator != inspect.Name{}:
		return "Delete the pods one at a time, since " + w.operator.Local() + " may undo a restart.", g.onPods("delete")
	}
	return "Restart the workload.", command("restart")
}

func (g *group) scaleToZero() inspect.Command {
	if !slices.Contains([]string{deploymentKind, statefulSetKind, ReplicaSetKind, argoRolloutKind}, g.owner.Kind) {
		return ""
	}
	return inspect.Kubectl(g.owner, "scale", "--replicas=0")
}

func (g *group) onPods(verb ...string) inspect.Command {
	words := slices.Concat([]string{"kubectl", "-n", g.owner.Namespace}, verb)
	for _, pod := range g.pods {
		words = append(words, "pod/"+pod.Name)
	}
	return inspect.Shell(words...)
}
