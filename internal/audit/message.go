package audit

import (
	"fmt"

	"github.com/restamp/restamp/internal/pods"
)

// message says why the group's containers are not fresh.
func (g *group) message() string {
	if g.refreshed {
		return g.cause() + " The kubelet refreshes the files, but the app may not have read them again."
	}
	return g.cause()
}

func (g *group) cause() string {
	stale := g.verdict == pods.Stale
	switch g.reason {
	case Changed:
		return fmt.Sprintf("The containers started before the content changed, at about %s.", g.at)
	case PassingValue:
		return fmt.Sprintf("The containers may have started on other content, which stood for a while after %s.", g.at)
	case SameSecond:
		return fmt.Sprintf("The source was written in the same second as the pods were created, at %s. "+
			"A release that writes both does that, and the source then mostly comes first.", g.at)
	case Undated:
		return "The source's managedFields do not say when it was written."
	case Missing:
		if stale {
			return "The source has been deleted since the containers started."
		}
		return "The source does not exist, and may have been deleted after the kubelet had read it."
	case Pinned:
		if stale {
			return "The pods are pinned to a copy of other content."
		}
		return "The pods are pinned to a copy, and no record shows that it has today's content."
	case CachedOnNode:
		return fmt.Sprintf("The source was created at %s, after pods on these nodes had named it. "+
			"A node keeps an immutable source for as long as any pod names it, and gives that to new pods too.", g.at)
	case NameReused:
		return fmt.Sprintf("The source is immutable and was created at %s, after a revision had named it. "+
			"Pods that overlap on a node hand the earlier content on, as in a rolling update.", g.at)
	default:
		return fmt.Sprintf("The containers may have read the source before it was written, at %s.", g.at)
	}
}
