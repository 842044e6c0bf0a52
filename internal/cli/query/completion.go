package query

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
)

// SourceKinds are the kinds of source that completion offers.
func SourceKinds() []string { return []string{api.ConfigMap.String(), api.Secret.String()} }

// CompleteNames offers the kinds of workload and the other kinds, and after the slash the objects of that kind.
func (f *Flags) CompleteNames(otherKinds ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx := cmd.Context()
		reader, err := f.Connect(ctx)
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		kind, _, hasSlash := strings.Cut(typed, "/")
		if !hasSlash {
			kinds := kindPrefixes(ctx, reader, otherKinds)
			return startingWith(typed, kinds), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		example, err := reader.Target(ctx, kind+"/any")
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		listing := cluster.Listing{Resource: example.Resource, Namespace: example.Namespace}
		return startingWith(typed, names(ctx, reader, listing, kind+"/")), cobra.ShellCompDirectiveNoFileComp
	}
}

func (f *Flags) completeNamespaces(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	reader, err := f.Connect(cmd.Context())
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	namespaces := names(cmd.Context(), reader, cluster.Listing{Resource: api.Namespaces()}, "")
	return startingWith(typed, namespaces), cobra.ShellCompDirectiveNoFileComp
}

// kindPrefixes spells each kind as KIND/.
func kindPrefixes(ctx context.Context, reader *cluster.Reader, otherKinds []string) []string {
	var prefixes []string
	for _, kind := range otherKinds {
		prefixes = append(prefixes, kind+"/")
	}
	for _, kind := range reader.Kinds() {
		if reader.Locate(ctx, kind) == nil {
			prefixes = append(prefixes, kind.String()+"/")
		}
	}
	return prefixes
}

func names(ctx context.Context, reader *cluster.Reader, listing cluster.Listing, prefix string) []string {
	objects, _ := reader.ListMeta(ctx, listing) // What the caller may not list is not offered.
	var all []string
	for _, object := range objects {
		all = append(all, prefix+object.Name)
	}
	return all
}

func startingWith(typed string, words []string) []string {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) })
}
