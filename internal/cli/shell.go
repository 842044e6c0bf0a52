package cli

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
)

// kubectl spells a command that acts on one object.
func kubectl(object Name, verb string, args ...string) string {
	words := []string{"kubectl"}
	if object.Namespace != "" {
		words = append(words, "-n", object.Namespace)
	}
	return shell(append(append(words, verb, object.from(object.Namespace)), args...)...)
}

// edit spells a command that adds to an object, so that Flux leaves the addition alone. The metadata may be nil.
func edit(object Name, meta *metav1.ObjectMeta, verb string, args ...string) string {
	if meta != nil && api.AppliedByFlux(meta) {
		args = append(args, "--field-manager="+api.FluxManager)
	}
	return kubectl(object, verb, args...)
}

// plugin spells one of restamp's own commands. kubectl takes no flag before a plugin's name.
func plugin(verb string, object Name) string {
	if object.Namespace == "" {
		return shell("kubectl", "restamp", verb, object.from(""))
	}
	return shell("kubectl", "restamp", verb, object.from(object.Namespace), "-n", object.Namespace)
}

// shell quotes what a shell would interpret. People paste these commands, and others wrote parts of them.
func shell(words ...string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=,:"
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.Trim(word, safe) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
