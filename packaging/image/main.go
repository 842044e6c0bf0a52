// Command image packs static binaries and the public root certificates into a
// multi-platform image, with no container engine.
//
//	image -name REPOSITORY:TAG [-output FILE] OS/ARCH=BINARY...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("image", flag.ContinueOnError)
	reference := flags.String("name", "", "the image's `REPOSITORY:TAG`")
	output := flags.String("output", "", "write an OCI archive to this `file` instead of pushing")
	if err := flags.Parse(args); err != nil {
		return err
	}
	tag, err := name.NewTag(*reference)
	if err != nil {
		return fmt.Errorf("-name: %w", err)
	}
	if flags.NArg() == 0 {
		return errors.New("name at least one OS/ARCH=BINARY")
	}
	index, err := assemble(flags.Args(), tag.TagStr())
	if err != nil {
		return err
	}
	if *output != "" {
		err = writeArchive(*output, tag, index)
	} else {
		err = remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s@%s\n", *reference, digest)
	return err
}
