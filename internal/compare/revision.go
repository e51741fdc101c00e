package compare

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// WorkingTree is the revision that stands for the checkout's files as they are now.
const WorkingTree = "."

// repository is the user's checkout, which is only ever read.
type repository struct {
	root   string
	prefix string // of the folder that packages are named from
}

func openRepository(ctx context.Context, dir string) (repository, error) {
	out, err := output(ctx, dir, nil, "git", "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return repository{}, fmt.Errorf("--git needs git, and a checkout here or at --repo: %w", err)
	}
	root, prefix, _ := strings.Cut(out, "\n")
	return repository{resolved(root), prefix}, nil
}

func (repo repository) git(ctx context.Context, args ...string) (string, error) {
	return output(ctx, repo.root, nil, append([]string{"git", "--no-optional-locks"}, args...)...)
}

func (repo repository) commitOf(ctx context.Context, name string) string {
	commit, _ := repo.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	return commit
}

// revision is one side of the comparison.
type revision struct {
	name   string
	commit string   // empty for the working tree
	dir    string   // scratch space of its own
	env    []string // for the go command
	// shared lists the modules outside the repository that it uses as they are on disk.
	shared   []string
	binaries []binary
}

func (repo repository) resolve(ctx context.Context, name string) (*revision, error) {
	if name == WorkingTree {
		return &revision{name: name}, nil
	}
	if commit := repo.commitOf(ctx, name); commit != "" {
		return &revision{name: name, commit: commit}, nil
	}
	advice := ""
	if repo.commitOf(ctx, "origin/"+name) != "" {
		advice = fmt.Sprintf("; did you mean origin/%s?", name)
	} else if shallow, _ := repo.git(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		advice = ", which is a shallow clone: run `git fetch --unshallow`, or fetch that branch " +
			"(in GitHub Actions, check out with fetch-depth: 0)"
	}
	return nil, fmt.Errorf("%q is not a commit, branch or tag of %s%s", name, repo.root, advice)
}

func (r *revision) String() string {
	if r.commit == "" {
		return "the working tree"
	}
	return fmt.Sprintf("%s (%.8s)", r.name, r.commit)
}

// tree is the folder of the revision's files.
func (r *revision) tree() string { return filepath.Join(r.dir, "tree") }

// export writes the revision's files. With an index of its own, git changes
// nothing in the repository.
func (repo repository) export(ctx context.Context, r *revision) error {
	if err := os.MkdirAll(r.tree(), 0o777); err != nil {
		return err
	}
	if r.commit == "" {
		return repo.copyWorkingTree(ctx, r.tree())
	}
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(r.dir, "index")}
	if _, err := output(ctx, repo.root, env, "git", "read-tree", r.commit); err != nil {
		return err
	}
	_, err := output(ctx, repo.root, env, "git", "checkout-index", "--all", "--prefix="+filepath.ToSlash(r.tree())+"/")
	return err
}

// copyWorkingTree copies what `git add --all` would commit, so that an edit
// during the comparison changes nothing.
func (repo repository) copyWorkingTree(ctx context.Context, to string) error {
	list, err := repo.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate")
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(list, "\x00"), "\x00") {
		err := copyFile(filepath.Join(repo.root, name), filepath.Join(to, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // The index still lists a deleted file.
			return err
		}
	}
	return nil
}

func copyFile(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil || info.IsDir() { // A folder is a submodule, which a commit would not hold either.
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, info.Mode().Perm()|0o200)
}

// leavesOutChanges reports whether the new side is HEAD, and the checkout has changes that neither side holds.
func (repo repository) leavesOutChanges(ctx context.Context, sides [2]*revision) bool {
	if sides[0].commit == "" || sides[1].commit == "" || repo.commitOf(ctx, "HEAD") != sides[1].commit {
		return false
	}
	changed, _ := repo.git(ctx, "status", "--porcelain", "--untracked-files=no")
	added, _ := repo.git(ctx, "ls-files", "--others", "--exclude-standard", "--", "*.go", "*.s")
	return changed+added != ""
}
