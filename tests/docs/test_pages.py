"""What the pages point at is there."""

import re
import unittest

from manual import PAGES, README, ROOT, anchors, links, prose

SOURCE_PATH = re.compile(r"`((?:agents|benchmarks|cmake|gpu_check|harness|knowledge_base|scripts|tests)/[\w./-]*)[` ]")


class PagesTest(unittest.TestCase):
    def test_links_lead_to_a_file_and_a_heading(self):
        for page in PAGES:
            for link in links(page):
                with self.subTest(page=page.name, link=link):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_source_files_that_are_named_exist(self):
        for page in PAGES:
            for path in SOURCE_PATH.findall(prose(page)):
                if "NAME" in path:
                    continue
                with self.subTest(page=page.name, path=path):
                    self.assertTrue((ROOT / path).exists())

    def test_the_readme_lists_every_page(self):
        table = prose(README).partition("## Pages")[2]
        self.assertEqual([page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table], [])
