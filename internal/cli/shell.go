package cli

import "strings"

// kubectl spells a command that acts on one object.
func kubectl(object Name, verb string, args ...string) string {
	words := []string{"kubectl"}
	if object.Namespace != "" {
		words = append(words, "-n", object.Namespace)
	}
	return shell(append(append(words, verb, object.from(object.Namespace)), args...)...)
}

// shell quotes what a shell would interpret. People paste these commands, and others wrote parts of them.
func shell(words ...string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=,:"
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.Trim(word, safe) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
