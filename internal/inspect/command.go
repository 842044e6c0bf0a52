package inspect

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/setting"
)

// A Command is a line for a POSIX shell that mends something. Words in capitals are the user's to fill in.
type Command string

const runDoctor Command = "kubectl restamp doctor"

// Shell quotes what a shell would interpret. People paste these commands, and others wrote parts of them.
func Shell(words ...string) Command {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=,:"
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.Trim(word, safe) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return Command(strings.Join(quoted, " "))
}

// Kubectl spells a command that acts on one object.
func Kubectl(object Name, verb string, args ...string) Command {
	words := []string{"kubectl"}
	if object.Namespace != "" {
		words = append(words, "-n", object.Namespace)
	}
	words = append(words, verb, object.Local())
	return Shell(append(words, args...)...)
}

// Amend is Kubectl for a command that adds to an object. It names a field manager whose additions
// Flux leaves alone, if the metadata shows that Flux applies the object. The metadata may be nil.
func Amend(object Name, meta *metav1.ObjectMeta, verb string, args ...string) Command {
	if meta != nil && setting.AppliedByFlux(meta) {
		args = append(args, "--field-manager="+setting.FluxManager)
	}
	return Kubectl(object, verb, args...)
}

// Restamp spells one of restamp's own commands. kubectl takes no flag before a plugin's name.
func Restamp(object Name, verb string) Command {
	words := []string{"kubectl", "restamp", verb, object.Local()}
	if object.Namespace != "" {
		words = append(words, "-n", object.Namespace)
	}
	return Shell(words...)
}

func deletePods(namespace string, pods ...string) Command {
	return Shell(slices.Concat([]string{"kubectl", "-n", namespace, "delete", "pod"}, pods)...)
}
