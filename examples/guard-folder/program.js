const content = "ALTER TABLE users ADD COLUMN email TEXT;\n";
for (const path of ["migrations/001-users.sql", "drafts/002-email.sql"]) {
  try {
    await tools.write_file({ path, content });
    console.log(`wrote ${path}`);
  } catch (error) {
    console.log(`${error.code}: ${error.message}`);
  }
}
