package policy

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// embedded compiles a Rego file, or a folder of them, and judges by one rule.
func embedded(path, rule string) (judge, error) {
	ref, err := ast.ParseRef(rule)
	if err != nil {
		return judge{}, fmt.Errorf("the rule cannot be %.200q; it takes the form data.PACKAGE.RULE", rule)
	}
	files, err := regoFiles(path)
	if err != nil {
		return judge{}, err
	}
	modules := map[string]*ast.Module{}
	for _, file := range files {
		if modules[file], err = parseRego(file); err != nil {
			return judge{}, err
		}
	}
	compiler := ast.NewCompiler()
	if compiler.Compile(modules); compiler.Failed() {
		return judge{}, compiler.Errors
	}
	if len(compiler.GetRulesForVirtualDocument(ref)) == 0 {
		return judge{}, fmt.Errorf("no Rego in %q defines the rule %s", path, rule)
	}
	query, err := compiler.QueryCompiler().Compile(ast.NewBody(ast.Equality.Expr(ast.VarTerm(answer), ast.NewTerm(ref))))
	return judge{path, func(ctx context.Context, in Input) (bool, error) { return allows(ctx, compiler, query, in) }}, err
}

// answer is the variable that a query binds to its rule.
const answer = "answer"

// allows calls OPA's evaluator itself. Package rego would add bundles, Wasm and protobuf to every start of snap.
func allows(ctx context.Context, compiler *ast.Compiler, query ast.Body, in Input) (allowed bool, err error) {
	input, err := ast.InterfaceToValue(in.document())
	if err != nil {
		return false, err
	}
	stop, store := topdown.NewCancel(), inmem.New()
	defer context.AfterFunc(ctx, stop.Cancel)()
	err = storage.Txn(ctx, store, storage.TransactionParams{}, func(txn storage.Transaction) error {
		results, err := topdown.NewQuery(query).WithCompiler(compiler).WithStore(store).WithTransaction(txn).
			WithInput(ast.NewTerm(input)).WithCancel(stop).
			WithStrictBuiltinErrors(true). // Otherwise one that fails is merely undefined, and "not denied" would allow.
			Run(ctx)
		allowed = err == nil && len(results) == 1 && results[0][answer].Equal(ast.BooleanTerm(true))
		return err
	})
	return allowed, err
}

// regoFiles lists a file, or the .rego files beneath a folder that are not hidden.
func regoFiles(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, e fs.DirEntry, err error) error {
		hidden := err == nil && name != "." && strings.HasPrefix(e.Name(), ".")
		if hidden && e.IsDir() {
			return fs.SkipDir
		}
		if err == nil && !hidden && !e.IsDir() && strings.EqualFold(filepath.Ext(name), ".rego") {
			files = append(files, filepath.Join(path, name))
		}
		return err
	})
	return files, err
}

// parseRego takes Rego v1 or v0. A file that is neither is reported as v1.
func parseRego(path string) (*ast.Module, error) {
	data, err := readText(path)
	if err != nil {
		return nil, err
	}
	text := strings.ReplaceAll(string(data), "\r\n", "\n")
	module, err := ast.ParseModuleWithOpts(path, text, ast.ParserOptions{RegoVersion: ast.RegoV1})
	if err != nil {
		if old, oldErr := ast.ParseModuleWithOpts(path, text, ast.ParserOptions{RegoVersion: ast.RegoV0}); oldErr == nil {
			return old, nil
		}
	}
	return module, err
}
