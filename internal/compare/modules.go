package compare

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// A go.work or a replace names folders. Left alone, one may lead a revision back
// into the checkout, so that both sides measure the same code, or lead nowhere.
// This file points them at the revision's own files, and then checks the outcome.

// resolved returns a path without symbolic links, if it exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

// within returns a path relative to a folder, and whether it lies in it.
func within(folder, path string) (string, bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// relocation maps the checkout to the files of one revision.
type relocation struct{ checkout, tree string }

// path returns where a path leads for the revision, when a file in the folder from names it.
func (l relocation) path(from, path string) string {
	if relative, ok := within(l.tree, from); ok {
		from = filepath.Join(l.checkout, relative)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(from, path)
	}
	for _, spelling := range []string{path, resolved(path)} {
		if relative, ok := within(l.checkout, spelling); ok {
			return filepath.Join(l.tree, relative)
		}
	}
	return path
}

// nearest returns the file of a name in dir or the nearest folder above it in the tree, or "".
func (l relocation) nearest(dir, name string) string {
	for ; strings.HasPrefix(dir, l.tree); dir = filepath.Dir(dir) {
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
	}
	return ""
}

// replacer is a go.mod or a go.work.
type replacer interface {
	AddReplace(oldPath, oldVersion, newPath, newVersion string) error
}

// replaces relocates the folders that a file in the folder from names, for a copy in the folder to.
func (l relocation) replaces(file replacer, replaces []*modfile.Replace, from, to string) error {
	for _, r := range slices.Clone(replaces) {
		if r.New.Version != "" {
			continue
		}
		if path := l.path(from, r.New.Path); path != filepath.Join(to, r.New.Path) {
			if err := file.AddReplace(r.Old.Path, r.Old.Version, path, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l relocation) module(goMod string) error {
	dir := filepath.Dir(goMod)
	if exists(filepath.Join(dir, "vendor", "modules.txt")) {
		return nil // The revision holds its dependencies, and that file must agree with go.mod.
	}
	text, err := os.ReadFile(goMod)
	if err != nil {
		return err
	}
	file, err := modfile.Parse(goMod, text, nil)
	if err != nil {
		return nil //nolint:nilerr // The go command may know more directives, and otherwise says what is wrong.
	}
	if err := l.replaces(file, file.Replace, dir, dir); err != nil {
		return err
	}
	return overwrite(goMod, modfile.Format(file.Syntax))
}

// overwrite replaces a file of the tree. It never writes through a link, which could lead into the checkout.
func overwrite(path string, text []byte) error {
	_ = os.Remove(path) // There may be none, and any other failure recurs below.
	return os.WriteFile(path, text, 0o666)
}

// workspace writes the revision's version of a go.work to the file to, and
// returns the go.mod files in the tree that it uses.
func (l relocation) workspace(goWork, to string) (modules []string, err error) {
	text, err := os.ReadFile(goWork)
	if err != nil {
		return nil, err
	}
	file, err := modfile.ParseWork(goWork, text, nil)
	if err != nil {
		return nil, err
	}
	from := filepath.Dir(goWork)
	var uses []*modfile.Use
	for _, use := range file.Use {
		dir := l.path(from, use.Path)
		goMod := filepath.Join(dir, "go.mod")
		if _, own := within(l.tree, dir); own && !exists(goMod) {
			continue // The module is younger than the revision.
		} else if own {
			modules = append(modules, goMod)
		}
		uses = append(uses, &modfile.Use{Path: dir})
	}
	file.SetUse(uses)
	if err := l.replaces(file, file.Replace, from, filepath.Dir(to)); err != nil {
		return nil, err
	}
	file.Cleanup()
	return modules, overwrite(to, modfile.Format(file.Syntax))
}

// isolate makes the go command take every module of the repository from the revision.
// The workspace is the revision's own or else the user's, if that uses the module in dir.
func (repo repository) isolate(ctx context.Context, r *revision, dir string) error {
	l := relocation{repo.root, r.tree()}
	r.env = []string{"GOWORK=off"}
	var modules []string
	own := l.nearest(dir, "go.mod")
	if own != "" {
		modules = append(modules, own)
	}
	users, err := output(ctx, filepath.Join(repo.root, repo.prefix), nil, "go", "env", "GOWORK")
	if err != nil {
		return err
	}
	from := l.nearest(dir, "go.work")
	to := from
	if from == "" || filepath.IsAbs(os.Getenv("GOWORK")) {
		from, to = users, filepath.Join(r.dir, "go.work")
	}
	if from != "" && users != "off" {
		used, err := l.workspace(from, to)
		if err != nil {
			return err
		}
		if own == "" || slices.Contains(used, own) {
			r.env, modules = []string{"GOWORK=" + to}, used
		}
	}
	for _, goMod := range modules {
		if err := l.module(goMod); err != nil {
			return err
		}
	}
	return nil
}

// checkOrigins refuses a build in which a package is not the revision's own, and
// notes the modules that come from other folders.
func (repo repository) checkOrigins(ctx context.Context, r *revision, dir string, patterns []string) error {
	const format = "{{with .Module}}{{if not (or .Replace .).Version}}" +
		"{{$.ImportPath}}\t{{.Path}}\t{{$.Dir}}{{end}}{{end}}"
	args := append([]string{"go", "list", "-deps", "-test", "-f", format, "--"}, patterns...)
	list, err := output(ctx, dir, r.env, args...)
	if err != nil {
		return err
	}
	for line := range strings.Lines(list) {
		fields := strings.SplitN(strings.TrimSpace(line), "\t", 3)
		if len(fields) < 3 {
			continue
		}
		pkg, module := fields[0], fields[1]
		folder := resolved(fields[2])
		if _, own := within(r.tree(), folder); own {
			continue
		}
		if _, live := within(repo.root, folder); live {
			return fmt.Errorf("package %s would come from the checkout (%s), not from the revision; "+
				"name packages by relative paths, and look for a link or a flag in GOFLAGS that leads there",
				pkg, folder)
		}
		if !slices.Contains(r.shared, module) {
			r.shared = append(r.shared, module)
		}
	}
	return nil
}
