package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/restamp/restamp/internal/api"
)

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

func completeFrom[T ~string](values []T) cobra.CompletionFunc {
	var words []string
	for _, value := range values {
		words = append(words, string(value))
	}
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// completeNames offers kinds, and after the slash the objects of that kind.
// With no more kinds given, it offers those of workloads.
func (q *query) completeNames(more ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		in, err := q.inspector(cmd.Context())
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		kind, _, named := strings.Cut(typed, "/")
		if !named {
			kinds := slices.Clone(more)
			for _, kind := range in.kinds() {
				if in.locate(cmd.Context(), kind) == nil {
					kinds = append(kinds, kind.String())
				}
			}
			return starting(typed, "", kinds, "/"), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		object, err := in.target(cmd.Context(), kind+"/any")
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		return starting(
			typed,
			kind+"/",
			in.names(cmd, object.resource, object.Namespace),
			"",
		), cobra.ShellCompDirectiveNoFileComp
	}
}

func (q *query) completeNamespaces(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	in, err := q.inspector(cmd.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return starting(typed, "", in.names(cmd, api.Namespaces(), ""), ""), cobra.ShellCompDirectiveNoFileComp
}

// names has those that the caller may list.
func (in *inspector) names(
	cmd *cobra.Command,
	resource schema.GroupVersionResource,
	namespace string,
) (names []string) {
	_ = eachItem(
		cmd.Context(),
		in.metadata.Resource(resource).Namespace(namespace).List,
		"",
		func(object *metav1.PartialObjectMetadata) error {
			names = append(names, object.Name)
			return nil
		},
	)
	return names
}

func starting(typed, prefix string, words []string, suffix string) (matches []string) {
	for _, word := range words {
		word = prefix + word + suffix
		if strings.HasPrefix(word, typed) {
			matches = append(matches, word)
		}
	}
	return matches
}
