EXTRA_DIST += man/from-help.sh
if !CROSS_COMPILING
nodist_man1_MANS = man/yoke.1
CLEANFILES += man/yoke.1
man/yoke.1: man/from-help.sh apps/yoke$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) man && $< apps/yoke '$(docdir)' >$@.new && mv $@.new $@
endif

# The manual and the examples keep their places, for the links between them. What was built there is left out.
install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)'
	cd $(srcdir) && find README.md LICENSE docs examples \( -name '.*' -o -name out \) -prune -o -type f \
		-name '*.*' ! -name '*.o' ! -name '*.mk' -print -o -name LICENSE -print | \
		while read -r file; do \
			mode=644; test ! -x "$$file" || mode=755; \
			$(INSTALL) -D -m $$mode "$$file" '$(DESTDIR)$(docdir)'/"$$file" || exit; \
		done

uninstall-local:
	cd '$(DESTDIR)$(docdir)' && rm -rf README.md LICENSE docs examples
