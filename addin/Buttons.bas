Attribute VB_Name = "Buttons"
' Every button ends in RunButton, which asks for any file names and then starts Python.
Option Explicit

Private Const TITLE As String = "Classical model"

' One path a line. Python fetches them, so that no path has to survive a command line.
Private chosen As String

Public Sub OnRibbon(control As IRibbonControl)
    RunButton control.ID
End Sub

Public Sub RunButton(ByVal action As String)
    ' xlwings reaches Excel through the active workbook, so there has to be one.
    If ActiveWorkbook Is Nothing Then Workbooks.Add
    Dim obstacle As String
    obstacle = WhatStopsPython()
    If obstacle <> "" Then
        MsgBox obstacle, vbExclamation, TITLE
        Exit Sub
    End If
    chosen = ""
    If Not AskForPaths(action) Then Exit Sub
    If Application.Calculation = xlCalculationManual Then CalculateStatusLines
    StartPython action
End Sub

' Otherwise they would go by the inputs as they were at the last F9. The user's own formulas wait.
Private Sub CalculateStatusLines()
    Dim page As Worksheet, place As Variant
    On Error GoTo untracked
    ActiveWorkbook.Worksheets(COPY_SHEET).Range("C2").Calculate
    ActiveWorkbook.Worksheets(COPY_SHEET).Range("A2").Calculate
    For Each page In ActiveWorkbook.Worksheets
        For Each place In Split(STATUS_CELLS, ",")
            If InStr(page.Range(place).Formula, COPY_SHEET) > 0 Then page.Range(place).Calculate
        Next place
    Next page
untracked:
End Sub

Public Function ChosenPaths() As String
    ChosenPaths = chosen
End Function

' xlwings shows this when Python fails before cmcore can speak for itself.
Public Function PlainFailure(ByVal output As String) As String
    Dim lastLine As String, part As Variant
    For Each part In Split(Replace(output, vbCr, ""), vbLf)
        If Trim$(part) <> "" Then lastLine = part
    Next part
    PlainFailure = "Python stopped before cmcore could finish. In a terminal, run: cmcore addin doctor" & vbLf & vbLf & lastLine
End Function

Private Sub StartPython(ByVal action As String)
    Dim code As String
    code = "from cmcore.excel.adapter import click; click('" & action & "', '" & BUILT_FOR & "')"
    #If Mac Then
        ' Here RunPython returns at once, and Python alone restores Excel's state.
        RunPython code
    #Else
        ' Python restores these too, unless it is killed.
        Dim mode As Long, updating As Boolean
        mode = Application.Calculation
        updating = Application.ScreenUpdating
        Application.StatusBar = "cmcore: starting"
        On Error Resume Next
        RunPython code
        If Err.Number <> 0 Then
            MsgBox "Excel could not start Python. Security software may be stopping it. In a terminal, run: cmcore addin doctor" & vbLf & vbLf & Err.Description, vbExclamation, TITLE
        End If
        Application.Calculation = mode
        Application.ScreenUpdating = updating
        Application.StatusBar = False
    #End If
End Sub

Private Function WhatStopsPython() As String
    Dim unsafe As String
    ' xlwings puts the workbook's name and folder on a command line, where these have a meaning.
    #If Mac Then
        unsafe = FirstOf("""$`|\", ActiveWorkbook.FullName)
    #Else
        If Not FileExists(GetConfig("INTERPRETER_WIN")) Then
            WhatStopsPython = "Python is no longer at " & GetConfig("INTERPRETER_WIN") & ". Close Excel, and in a terminal run: cmcore addin install"
            Exit Function
        End If
        If ActiveWorkbook.Name Like "*%*%*" Then unsafe = "%"
    #End If
    If unsafe = "" Then unsafe = FirstOf("=", ActiveWorkbook.Name)
    If unsafe <> "" Then
        WhatStopsPython = "The buttons cannot work with " & unsafe & " in " & ActiveWorkbook.FullName & ". Save the workbook under a name without it."
    End If
End Function

Private Function FirstOf(ByVal characters As String, ByVal text As String) As String
    Dim position As Long
    For position = 1 To Len(characters)
        If InStr(text, Mid$(characters, position, 1)) > 0 Then
            FirstOf = Mid$(characters, position, 1)
            Exit Function
        End If
    Next position
End Function

' A dialog answers with a path, an array of paths, or False.
Public Function Remember(ByVal answer As Variant) As Boolean
    Dim one As Variant
    If VarType(answer) = vbBoolean Then Exit Function
    If Not IsArray(answer) Then answer = Array(answer)
    For Each one In answer
        chosen = chosen & one & vbLf
    Next one
    Remember = True
End Function

' Excel for Mac's dialogs take neither file types nor several files.
Public Function AskNewFile(ByVal prompt As String, ByVal suggestion As String, ByVal types As String) As Variant
    #If Mac Then
        AskNewFile = Application.GetSaveAsFilename(suggestion)
    #Else
        AskNewFile = Application.GetSaveAsFilename(suggestion, types, 1, prompt)
    #End If
End Function

Public Function AskFiles(ByVal prompt As String) As Variant
    #If Mac Then
        AskFiles = Application.GetOpenFilename()
    #Else
        AskFiles = Application.GetOpenFilename("All files (*.*),*.*", 1, prompt, , True)
    #End If
End Function

Public Function AskFolder(ByVal prompt As String) As Variant
    AskFolder = False
    #If Mac Then
        ' Cancelling is an error in AppleScript.
        On Error Resume Next
        AskFolder = MacScript("return POSIX path of (choose folder with prompt """ & prompt & """) as string")
    #Else
        With Application.FileDialog(msoFileDialogFolderPicker)
            .Title = prompt
            If .Show = -1 Then AskFolder = .SelectedItems(1)
        End With
    #End If
End Function
