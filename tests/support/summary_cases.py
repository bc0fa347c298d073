"""Ways in which a summary can come to differ from git's. Each case is shell, with a comparison after every line.

The repository starts with `f`, `a/g`, `a/b/h` and `c/i` committed. Beside it is `../lib`, which has a commit too.
"""

_SUBMODULE = "git submodule -q add ../lib sub && git commit -qm sub"
_REPLACE = "echo 2 >f && git commit -qam 2\ngit replace HEAD HEAD~"
_SPARSE = """
    echo 2 >a/g
    mkdir -p c && echo new >c/new
    echo 2 >c/i
    rm -r c
    git sparse-checkout add c
    echo 3 >c/i
    git commit -qam 3 && git sparse-checkout set a
    git reset -q --soft HEAD~
    git sparse-checkout disable
"""
# Git's untracked cache misses a change made in the second of the last one. Dating the folder back has the same effect.
_SAME_SECOND = "touch -d 2020-01-01 a"
_FILL_CACHE = f"git config core.untrackedCache true && git config core.trustctime false && {_SAME_SECOND} && git status"
# What every kind of repository is put through.
EVERYDAY = """
    echo 2 >f
    git add f
    git commit -qm 2
    mkdir n && echo 1 >n/1 && echo 2 >n/2
    git add n/1
    rm a/g
    git stash -qu
    git checkout -qb side && git branch -qu main
    git stash pop -q
    git commit -qam side
    git checkout -q --detach main
"""

CASES = {
    "staged rename": "git mv a/g c/g\necho more >>c/g\ngit add c\ngit reset -q -- a/g\ngit commit -qam 2",
    "intent-to-add rename": "mv a/g c/g\ngit add -N c/g\necho other >c/g\ngit show HEAD:a/g >c/g\ngit checkout a/g",
    "a copy that becomes a rename": """
        git config status.renames copies && git mv a/g c/1 && cp c/1 c/2 && git add c
        git rm -qf c/2
        git config status.renames true
        touch new && git add new
    """,
    "rm --cached": "git rm -q --cached f\ngit rm -qr --cached a\ngit add a/g\ngit commit -qm 2\ngit reset -q HEAD~",
    "showUntrackedFiles": """
        mkdir n && touch n/1 n/2 new
        git config status.showUntrackedFiles all
        touch n/3
        git config status.showUntrackedFiles no
        touch other
        git config --unset status.showUntrackedFiles
    """,
    "sparse checkout": "git sparse-checkout set a" + _SPARSE,
    "sparse index": "git sparse-checkout set --sparse-index a" + _SPARSE,
    "ignore rules outside a sparse checkout": """
        printf '*.log\\n!build/\\n' >.gitignore && git add -A && git commit -qm 2 && echo build/ >.git/info/exclude
        git sparse-checkout set --no-cone /a/
        touch a/new.log
        mkdir a/build
        touch a/build/kept
    """,
    "clean filter": """
        git config filter.lower.clean 'tr A-Z a-z' && echo 'f filter=lower' >.gitattributes
        echo ONE >f
        echo TWO >f
        echo ONE >f
        git config filter.lower.clean cat
    """,
    "working-tree-encoding": r"""
        echo 'w working-tree-encoding=UTF-16LE' >.gitattributes && printf 'a\0' >w && git add -A && git commit -qm 2
        printf 'b\0' >w
        printf 'a\0' >w
    """,
    "nested negation": "echo '*.log' >.gitignore\ntouch a/1.log\necho '!*.log' >a/.gitignore\ntouch a/b/2.log c/3.log",
    "empty nested repository": "git init -q n\ntouch n/file\nrm n/file\nrm -rf n/.git\ngit init -q a/n\ngit init -q c",
    "file replaced by a folder": "rm f && mkdir f\ntouch f/inner\ngit add -A\ngit reset -q --hard\nrm -r a && touch a",
    "folder replaced by a link": "mv a ../a && ln -s ../a a\necho 2 >../a/g\nrm a && mv ../a a\necho 3 >a/b/h",
    "folder replaced by a loop of links": """
        rm -r a && ln -s a a
        rm a && ln -s other a
        ln -s a other
        rm other a && ln -s ../outside a
        ln -s repo/a ../outside
        rm ../outside
    """,
    "a nested worktree loses its git folder": """
        git worktree add -q c/tree && git config status.showUntrackedFiles all
        mv .git/worktrees .git/moved
        touch c/tree/new
        mv .git/moved .git/worktrees
        git -C ../lib worktree add -q "$PWD/n" && rm n/f
        rm -r ../lib/.git/worktrees
    """,
    "a hard link in an ignored folder": """
        mkdir build && ln f build/f && ln a/g ../g && echo build/ >.git/info/exclude
        echo more >>build/f
        echo one >build/f
        echo more >>../g
    """,
    "the index gets another date": """
        touch -d 2020-01-01 f && git add f && git config filter.upper.clean 'tr a-z A-Z'
        echo 'f filter=upper' >.git/info/attributes
        touch -d 2001-01-01 .git/index
        touch .git/index
    """,
    "a nested repository is tracked in another case": """
        git config core.ignoreCase true && git init -q inner && touch inner/1 inner/2
        mkdir INNER && touch INNER/x && git add INNER/x
        rm inner/1
    """,
    "a folder is a tracked file, and a tracked folder in another case": """
        git config core.ignoreCase true && mkdir F && touch F/x && git update-index --add F/x
        rm f && mkdir -p f/deep && touch f/deep/1
    """,
    "a filter's script appears": """
        git config filter.x.clean 'sh ../late || cat' && echo 'f filter=x' >.gitattributes
        touch -d 2020-01-01 f
        echo 'tr a-z A-Z' >../late
    """,
    "a filter's script is edited": """
        echo cat >../script && git config filter.x.clean 'sh ../script' && echo 'f filter=x' >.gitattributes
        touch -d 2020-01-01 f
        echo 'tr a-z A-Z' >../script
        echo 'exec cat' >../bin-script && chmod +x ../bin-script && git config filter.x.clean "$PWD/../bin-script"
        echo 'exec tr a-z A-Z' >../bin-script
    """,
    "includeIf hasconfig": """
        printf '[status]\\nshowUntrackedFiles = no\\n' >~/extra && touch new
        git config --global 'includeIf.hasconfig:remote.*.url:**/lib.path' ~/extra
        git remote add origin "$PWD/../lib"
        : >~/extra
    """,
    "includeIf onbranch": """
        printf '[status]\\nshowUntrackedFiles = no\\n' >~/extra && touch new && git branch quiet
        git config includeIf.onbranch:quiet.path ~/extra && touch -d '1 hour ago' .git/config
        git checkout -q quiet
        git checkout -q main
    """,
    "replace refs": _REPLACE + "\ngit replace -d HEAD",
    "packed replace refs": _REPLACE + "\ngit pack-refs --all && git reset -q --hard\ngit replace -d HEAD",
    "split index": "git update-index --split-index" + EVERYDAY + "git update-index --no-split-index\necho 9 >f",
    "split and sparse index": """
        git config core.splitIndex true && git sparse-checkout set --sparse-index a
        rm f && mkdir f && touch f/inner
        git commit -qam 2
    """,
    "the untracked cache misses a file": f"""
        echo '*.log' >.git/info/exclude && touch a/1.log && {_FILL_CACHE}
        mv a/1.log a/1.txt && {_SAME_SECOND}
        git config status.renames false
    """,
    "the untracked cache misses a rule": f"""
        mkdir a/build && touch a/build/out a/b/build && echo build >a/not-a-rule && {_FILL_CACHE}
        mv a/not-a-rule a/.gitignore && {_SAME_SECOND}
        git config status.renames false
    """,
    "index version 4": "git update-index --index-version 4" + EVERYDAY,
    "partial clone": """
        git -C ../lib config uploadpack.allowFilter true
        rm -rf .git ./* && git clone -q --filter=blob:none "file://$PWD/../lib" .
        git config core.repositoryFormatVersion 1 && git config extensions.partialClone origin
        echo 2 >f
        git commit -qam 2
    """,
    "unborn HEAD": "git checkout -q --orphan new\ngit rm -qrf .\ntouch 1\ngit add 1\ngit commit -qm 1\n"
    "git update-ref -d HEAD",
    "everyday work": EVERYDAY,
    "only the upstream moves": """
        git clone -q --bare . ../remote && git remote add origin ../remote && git fetch -q
        git branch -qu origin/main
        git commit -q --allow-empty -m 2
        git push -q
        git reset -q --hard HEAD~
        git pack-refs --all
        git -C ../remote update-ref refs/heads/main main~ && git fetch -q
        git commit -q --allow-empty -m 3 && git pack-refs --all
        git update-ref -d refs/remotes/origin/main
        git remote remove origin
    """,
    "switches between upstreams": """
        git clone -q --bare . ../remote && git remote add origin ../remote && git fetch -q && git branch -qu origin/main
        git checkout -qb local --track main && echo 2 >f && git commit -qam 2 && git branch lone
        git branch gone && git config branch.gone.remote origin && git config branch.gone.merge refs/heads/none
        git checkout -q main
        git checkout -q local
        git checkout -q gone
        git commit -q --allow-empty -m 3
        git checkout -q lone
        git pack-refs --all && git tag origin/main
        git checkout -q local
        git checkout -q main
        git symbolic-ref refs/heads/alias refs/heads/local
        git checkout -q alias
    """,
    "read-tree over CRLF": """
        git config core.autocrlf true && rm f && git checkout -q f
        git config core.autocrlf false
        git read-tree HEAD
        git config core.autocrlf true
    """,
    "edit undone": "echo two >f\necho one >f\necho longer >f\necho one >f\nrm f\necho one >f",
    "edit that keeps size and time": "touch -d 2020-01-01 f && git add f\necho two >f && touch -d 2020-01-01 f",
    "chmod": "chmod +x f\ngit config core.fileMode false\nchmod +x a/g\ngit config core.fileMode true\nchmod -x f",
    "save by rename": "echo two >f.tmp && mv f.tmp f\nmv f f~ && echo one >f && rm f~",
    "ignore rules change": """
        mkdir build && touch build/out 1.log 2.tmp 3.bak
        echo build/ >.gitignore
        touch build/more && git add -f build/more
        echo 2 >build/more
        echo '*.log' >>.git/info/exclude
        mkdir -p ~/.config/git && echo '*.tmp' >~/.config/git/ignore
        touch 4.tmp
        echo '*.bak' >~/excludes && git config --global core.excludesFile '~/excludes'
        : >~/excludes
        rm -r .gitignore .git/info
        touch build/last 5.log
    """,
    "odd names": r"""
        set -- "$(printf 'line\nbreak')" "$(printf 'caf\351')" '*' '[f]' ':(top)f' '-n' '#x' 'a "b' && touch -- "$@"
        git add -A
        git commit -qm 2 && echo 2 >'*'
        git --literal-pathspecs add '*' && echo 2 >f
        echo 2 >"$(printf 'caf\351')" && rm line*
        mkdir "$(printf 'n\n\377')" && for folder in n*; do touch "$folder/1"; done
        git add -A
    """,
    "ignorecase": """
        git config core.ignoreCase true && echo '*.LOG' >.gitignore
        touch new.log
        mv f F
        mkdir A && touch A/g A/new
        echo 2 >a/g
        rm -r A && mv F f
    """,
    "dirty submodule": f"""
        {_SUBMODULE}
        echo 2 >sub/f
        git -C sub checkout -q f
        touch sub/new
        rm sub/new
        git -C sub commit -q --allow-empty -m 2
        git add sub
        git commit -qm 2
        git -C sub checkout -q HEAD~
        git submodule -q update
    """,
    "untracked files in a submodule are not shown": f"""
        {_SUBMODULE} && git config status.showUntrackedFiles no
        touch sub/new
        git config submodule.sub.ignore none
    """,
    "submodule.ignore": f"""
        {_SUBMODULE} && touch sub/new
        git config submodule.sub.ignore untracked
        echo 2 >sub/f
        git config submodule.sub.ignore dirty
        git -C sub commit -qam 2
        git config --unset submodule.sub.ignore
        git config -f .gitmodules submodule.sub.ignore all
        git checkout -q .gitmodules
        git config diff.ignoreSubmodules all
    """,
    "nested submodule": f"""
        git clone -q ../lib ../inner && git -C ../lib submodule -q add ../inner in && git -C ../lib commit -qm in
        {_SUBMODULE}
        git submodule -q update --init --recursive
        echo 2 >sub/in/f
        git -C sub/in checkout -q f
        touch sub/in/new
        echo new >>.git/modules/sub/modules/in/info/exclude
        git -C sub/in commit -q --allow-empty -m 2
        git submodule -q update --recursive
    """,
    "submodule comes and goes": """
        git submodule -q add ../lib a/sub
        git commit -qm sub && echo 2 >a/sub/f
        git submodule -q deinit -f a/sub
        touch a/sub/stray
        rm a/sub/stray && git submodule -q update --init
        echo 3 >a/sub/f
        git -C a/sub checkout -q f && git mv a/sub c/sub
        git commit -qm moved
        touch c/sub/new
        rm -rf c/sub
        git submodule -q update
        git rm -qf c/sub
        git commit -qm gone
    """,
    "submodule with its own git folder": """
        git clone -q ../lib sub
        git submodule -q add ../lib sub && git commit -qm sub
        echo 2 >sub/f
        git submodule -q absorbgitdirs
        git -C sub checkout -q f
        git rm -q --cached sub
    """,
}

# The options of `git init`, and the steps.
FORMATS = {
    "SHA-256": ("--object-format=sha256", EVERYDAY),
    "reftable": ("--ref-format=reftable", EVERYDAY + "git pack-refs --all"),
    "replace refs in reftable": ("--ref-format=reftable", _REPLACE + "\ngit replace -d HEAD"),
    "separate git folder": ("--separate-git-dir=../elsewhere", EVERYDAY),
}
