// Command image packs the command's Linux executables as container images, with no container engine. scripts/dist runs it.
//
//	image -version VERSION -license FILE -out DIR ARCH=EXECUTABLE...
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func main() {
	version := flag.String("version", "unknown", "the release, for the tag")
	license := flag.String("license", "LICENSE", "the license's file")
	out := flag.String("out", "dist", "the folder to write")
	flag.Parse()
	if err := write(*out, *version, *license, flag.Args()); err != nil {
		fmt.Fprintf(os.Stderr, "image: %v\n", err)
		os.Exit(1)
	}
}

// notInTag matches what a version may hold but a tag may not, such as the plus of v1.2.0+build.
var notInTag = regexp.MustCompile(`^[.-]|[^\w.-]`)

// write makes an archive of each architecture for docker load, and an OCI layout of them all for a registry.
func write(out, version, licenseFile string, executables []string) error {
	tag, err := name.NewTag("topk:" + notInTag.ReplaceAllString(version, "_"))
	if err != nil {
		return fmt.Errorf("the version cannot be an image's tag: %w", err)
	}
	license, err := os.ReadFile(licenseFile)
	if err != nil {
		return err
	}
	var index v1.ImageIndex = empty.Index
	for _, pair := range executables {
		arch, file, _ := strings.Cut(pair, "=")
		program, err := os.ReadFile(file)
		if err != nil {
			return fmt.Errorf("read the executable for %s: %w", arch, err)
		}
		image, err := newImage(arch, version, filesystem(program, license))
		if err != nil {
			return err
		}
		if err := tarball.WriteToFile(filepath.Join(out, "topk_image_"+arch+".tar"), tag, image); err != nil {
			return err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
	}
	return writeLayout(filepath.Join(out, "topk_image_oci.tar"), tag, index)
}

// writeLayout nests the index in the layout's own, so that tools find one image with several platforms.
func writeLayout(file string, tag name.Tag, index v1.ImageIndex) error {
	dir, err := os.MkdirTemp("", "topk-image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	named := v1.Descriptor{Annotations: map[string]string{"org.opencontainers.image.ref.name": tag.TagStr()}}
	if _, err := layout.Write(dir, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: index, Descriptor: named})); err != nil {
		return err
	}
	var entries []entry
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, path))
		entries = append(entries, entry{path: path, mode: 0o644, content: content})
		return err
	})
	if err != nil {
		return err
	}
	f, err := os.Create(file)
	if err != nil {
		return err
	}
	return errors.Join(writeTar(f, entries), f.Close())
}
