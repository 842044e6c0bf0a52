package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/workload"
)

// Usage is the part of a command's usage line that selects.
const Usage = "(KIND/NAME ... | [KIND] -l SELECTOR | [KIND] --all | -f FILE | -k DIRECTORY)"

// AddSelectionTo declares -l, --all, -f, -R and -k.
func (f *Flags) AddSelectionTo(cmd *cobra.Command) {
	flags := newGroup(selecting)
	flags.StringVarP(&f.selector, "selector", "l", "",
		"take the workloads, or objects of KIND, that match this `selector`")
	flags.BoolVar(&f.all, "all", false, "take all workloads, or objects of KIND, in the namespace")
	flags.StringSliceVarP(&f.manifests.paths, "filename", "f", nil,
		"take the workloads and sources in this `file`, directory or URL; - is standard input")
	flags.BoolVarP(&f.manifests.recursive, "recursive", "R", false, "also read the subdirectories of -f")
	flags.StringVarP(&f.manifests.kustomize, "kustomize", "k", "",
		"take those that kubectl kustomize builds from this `directory`")
	addGroup(cmd, flags)
	cmd.MarkFlagsMutuallyExclusive("filename", "kustomize")
	cmd.MarkFlagsMutuallyExclusive("selector", "all")
}

// Select connects, and resolves the arguments and the flags that select.
func (f *Flags) Select(cmd *cobra.Command, args []string) (*cluster.Reader, cluster.Selection, error) {
	if _, err := f.labels(); err != nil {
		return nil, cluster.Selection{}, err
	}
	reader, err := f.Connect(cmd.Context())
	if err != nil {
		return nil, cluster.Selection{}, err
	}
	selection, err := f.Resolve(cmd, args, reader, reader.Target)
	return reader, selection, err
}

func (f *Flags) labels() (labels.Selector, error) {
	selector, err := labels.Parse(f.selector)
	if err != nil {
		return nil, fmt.Errorf("-l: %w", err)
	}
	return selector, nil
}

// A Parser reads KIND/NAME.
type Parser func(ctx context.Context, arg string) (cluster.Target, error)

// Resolve is Select for a command that has connected, and that may take further kinds.
func (f *Flags) Resolve(
	cmd *cobra.Command, args []string, reader *cluster.Reader, parse Parser,
) (s cluster.Selection, err error) {
	s = cluster.Selection{Namespace: reader.Home, All: f.all}
	if f.allNamespaces {
		s.Namespace = metav1.NamespaceAll
	}
	if s.Labels, err = f.labels(); err != nil {
		return s, err
	}

	r := resolver{Flags: f, reader: reader, parse: parse}
	ctx := cmd.Context()
	switch inBulk := f.all || !s.Labels.Empty(); {
	case f.manifests.given() && len(args) > 0:
		return s, errors.New("either name objects, or give -f or -k")
	case f.manifests.given():
		s.Targets, err = r.inManifests(cmd, s.Labels)
		s.Labels = labels.Everything()
	case inBulk && len(args) == 1 && !strings.Contains(args[0], "/"):
		err = r.ofKinds(ctx, args[0], &s)
	case inBulk && len(args) > 0:
		return s, errors.New("either name objects, or give -l or --all")
	default:
		s.Targets, err = r.named(ctx, args)
	}
	return s, err
}

type resolver struct {
	*Flags
	reader *cluster.Reader
	parse  Parser
}

// named reads KIND/NAME ..., or KIND NAME ..., and takes each object once.
func (r resolver) named(ctx context.Context, args []string) ([]cluster.Target, error) {
	prefix := ""
	if len(args) > 1 && !strings.Contains(strings.Join(args, ""), "/") {
		prefix = args[0] + "/"
		args = args[1:]
	}
	var targets []cluster.Target
	for _, arg := range args {
		target, err := r.parse(ctx, prefix+arg)
		if err != nil {
			return nil, err
		}
		targets = appendOnce(targets, target)
	}
	return targets, nil
}

func appendOnce(targets []cluster.Target, target cluster.Target) []cluster.Target {
	if slices.ContainsFunc(targets, func(t cluster.Target) bool { return t.Name == target.Name }) {
		return targets
	}
	return append(targets, target)
}

// ofKinds reads KIND[,KIND ...]. Workloads are left to be listed later, since a command may do that again and again.
func (r resolver) ofKinds(ctx context.Context, kinds string, s *cluster.Selection) error {
	for kind := range strings.SplitSeq(kinds, ",") {
		example, err := r.parse(ctx, kind+"/any")
		if err != nil {
			return err
		}
		if example.IsWorkload() {
			s.Kinds = append(s.Kinds, example.WorkloadKind)
			continue
		}
		found, err := r.reader.Like(ctx, example, *s)
		if err != nil {
			return err
		}
		s.Targets = append(s.Targets, found...)
	}
	if len(s.Kinds)+len(s.Targets) == 0 {
		return fmt.Errorf("found no %s %s", kinds, s.Bounds())
	}
	return nil
}

// inManifests passes over the kinds that the command does not take, such as a Service.
func (r resolver) inManifests(cmd *cobra.Command, selector labels.Selector) ([]cluster.Target, error) {
	objects, err := r.manifests.read(cmd.Context(), cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	var targets []cluster.Target
	for _, object := range objects {
		kind := r.kindOf(object)
		if kind == "" || object.Metadata.Name == "" || !selector.Matches(labels.Set(object.Metadata.Labels)) {
			continue
		}
		target, err := r.parse(cmd.Context(), kind+"/"+object.Metadata.Name)
		if errors.Is(err, cluster.ErrNoSuchKind) {
			continue
		} else if err != nil {
			return nil, err
		}

		if own := object.Metadata.Namespace; own != "" {
			if given := r.GivenNamespace(); given != "" && given != own {
				return nil, fmt.Errorf("the manifest of %s has the namespace %s, and -n has %s", target.Local(), own, given)
			}
			target.Namespace = own
		}
		target.Implied = true
		targets = appendOnce(targets, target)
	}
	if len(targets) == 0 {
		return nil, errors.New("the manifests have no such workload, ConfigMap or Secret")
	}
	return targets, nil
}

// kindOf spells the object's kind as an argument would. It is empty for one that restamp has nothing to say about.
func (r resolver) kindOf(object manifest) string {
	group := object.GroupVersionKind().Group
	kinds := r.reader.Kinds()
	if i := slices.IndexFunc(kinds, func(k *workload.Kind) bool { return k.Is(group, object.Kind) }); i >= 0 {
		return kinds[i].String()
	}
	if group == "" && slices.Contains([]string{"ConfigMap", "Secret", "Pod"}, object.Kind) {
		return object.Kind
	}
	return ""
}
